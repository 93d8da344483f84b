package job

import (
	"regexp"
	"strings"
	"sync"
	"syscall"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/store"
	"basalticred/native/internal/store/local"
	"basalticred/native/internal/store/s3"
)

// stores returns the call's way to its files, which picks a store by the key. Nothing of AWS's is looked at
// until a key is one of S3.
func (c *call) stores() store.Store {
	e := c.environment
	isRootRemote := store.IsRemote(e.Root)
	disk := local.New(e.Root)
	buckets := sync.OnceValues(func() (store.Store, error) {
		return s3.New(c.context(), s3.Config{
			Settings: e.Storage, Root: e.Root, Budget: e.Budget, Scratch: e.Scratch, Sweepable: e.Worker,
		})
	})

	return store.Router(func(key string) (store.Store, error) {
		isRemote := store.IsRemote(key)
		switch {
		case e.Root != "" && isRemote != isRootRemote:
			return nil, store.OutsideRoot(key, e.Root)
		case isRemote:
			c.job.run.Widen()
			return buckets()
		}
		return disk, c.refuseURL(disk, key)
	})
}

// urlStart finds a scheme, also where pathlib has made one slash of the two.
var urlStart = regexp.MustCompile(`^([A-Za-z][\w+.-]*):(//?)`)

// refuseURL keeps a URL from being taken for a path, which would make a directory named "gs:". It names only
// the scheme, as the rest may hold a token.
func (c *call) refuseURL(disk store.Store, key string) error {
	if strings.HasPrefix(key, "/") {
		return nil
	}
	found := urlStart.FindStringSubmatch(key)
	if found == nil {
		return nil
	}
	scheme, hasBothSlashes := strings.ToLower(found[1]), found[2] == "//"
	if _, err := disk.Stat(c.context(), found[1]+":"); err == nil {
		return nil
	}

	advice := "Mount the store, or copy the files"
	switch scheme {
	case "s3", "s3a", "s3n":
		advice = "This one has lost a slash, as it does in a pathlib.Path. Pass it as a str"
	case "gs", "gcs":
		advice = "Google Cloud Storage can be read as s3://bucket/key, with HMAC keys and its XML API as " +
			"aws_endpoint_url. To write there, mount the bucket, or copy the outputs"
	case "az", "abfs", "abfss", "adl", "azure", "wasb", "wasbs":
		advice = "For Azure, mount the container, or read it with pyarrow or Polars and pass the table"
	case "file":
		advice = "Give the path alone"
	default:
		if !hasBothSlashes {
			return nil
		}
	}
	refusal := fault.Refuse(syscall.ENOENT, key, "%s… is a URL, but only local paths and s3://bucket/key work. %s",
		found[0], advice)
	refusal.Systemic = true
	return refusal
}
