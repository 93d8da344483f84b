package publish

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/filter"
	"basalticred/native/internal/input"
	"basalticred/native/internal/input/inputtest"
	"basalticred/native/internal/rule"
	"basalticred/native/internal/target"
)

// writerOf takes the rules from a command's input, a line each.
func writerOf(d *datadriven.TestData, opener *input.Opener) Writer {
	rules := inputtest.Rules(strings.FieldsFunc(d.Input, func(c rune) bool { return c == '\n' })...)
	return Writer{
		Opener:   opener,
		Settings: filter.Settings{Rules: rules, OnMissing: rule.MissingIsNull, SkipErrors: d.HasArg("skip")},
		Options: LakeOptions{
			Input:       d.CmdArgs[0].Key,
			Compression: "zstd",
			Incremental: d.HasArg("incremental"),
			Overwrite:   d.HasArg("overwrite"),
		},
	}
}

func summary(w *Written, err error) ([]string, error) {
	if err != nil {
		return nil, err
	}
	t := w.Totals
	return []string{fmt.Sprintf("read %d of %d files; %d clean, %d trash; ok=%t idle=%t",
		w.Report.Totals.Files, t.Files, t.Clean, t.Trash, w.Report.OK, w.Report.Idle)}, nil
}

// show prints the rows of every data file below some directories.
func show(d *datadriven.TestData, opener *input.Opener) (lines []string, err error) {
	for _, dir := range d.CmdArgs {
		snapshot, err := opener.List(dir.Key, target.Options{Quiet: true})
		if fault.Missing(err) {
			continue
		}
		for _, file := range inputtest.Must(snapshot, err).Files {
			rows, err := inputtest.Read(opener, file.Path)
			if err != nil {
				return nil, err
			}
			lines = append(lines, file.Path+": "+strings.Join(rows, " "))
		}
	}
	return lines, nil
}

func TestScripts(t *testing.T) {
	inputtest.RunScripts(t, map[string]inputtest.Command{
		"show": show,
		"write": func(d *datadriven.TestData, o *input.Opener) ([]string, error) {
			return summary(writerOf(d, o).WriteLake(d.CmdArgs[1].Key, d.CmdArgs[2].Key))
		},
		"gold": func(d *datadriven.TestData, o *input.Opener) ([]string, error) {
			return summary(writerOf(d, o).WriteGold(Gold{Dir: d.CmdArgs[1].Key}))
		},
		"ingest": func(d *datadriven.TestData, o *input.Opener) ([]string, error) {
			done, err := Ingest(o, d.CmdArgs[0].Key, d.CmdArgs[1].Key, d.HasArg("normalize"))
			return []string{fmt.Sprintf("%d files, %d rows converted", done.Files, done.Rows)}, err
		},
		"cut": func(d *datadriven.TestData, o *input.Opener) ([]string, error) {
			parts := Parts{Dir: d.CmdArgs[1].Key, Format: "csv"}
			d.ScanArgs(t, "rows", &parts.Rows)
			n, err := SplitFile(o, d.CmdArgs[0].Key, parts)
			return []string{fmt.Sprint(n, " parts")}, err
		},
	})
}
