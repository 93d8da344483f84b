package text

import (
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding/htmlindex"
)

// misread returns what Windows-1252 makes of text in another encoding.
func misread(t *testing.T, text, name string) []byte {
	c, ok := otherCharsets[name]
	if !ok {
		c.Encoding, _ = htmlindex.Get(name)
	}
	stored, err := c.NewEncoder().String(text)
	if err != nil {
		t.Fatal(text, err)
	}
	r, _ := Transcode(strings.NewReader(stored), windows1252)
	decoded, _ := io.ReadAll(r)
	return decoded
}

func TestEachWesternWordIsPlausible(t *testing.T) {
	const words = `Zürich Köln Größe STRAßE Müller-Lüdenscheidt süß Málaga España ÑANDÚ Muñoz ¿Qué? ¡Sí! pingüino
		São maçã Guimarães Conceição informações AÇÚCAR nº Nº 1ª Mª Sra.ª
		Liège créée Noël cœur L’Haÿ-les-Roses l’été «oui» où à Île
		dateÉchéance Tromsø Århus Ærø Røros høy blåbærsyltetøy Bodø møe Växjö Öl å ö Jyväskylä päättää hääyöaie
		Jõgeva öö Šiauliai Þórður Ísafjörður það þýða Alþingi Guðný Tórshavn città perché così Niccolò Forlì più
		història col·lecció Ìle coördinatie België Tiranë €5 5€ k€ £3 £m US$ ½ 1½in 20°C °F N° m² kg/m³ µg µm ±2
		3×4 ‰ §3 ©2025 Acme® Acme™ “quoted” „zitiert“ ‘single’ it’s O´Brien wait… a—b – • ··· ——— ¥100 50¢ Citroën`
	for word := range strings.FieldsSeq(words + " 1\u00a0234 prix\u00a0: São\u00a0Paulo") {
		if odd := implausibleWord([]byte(word)); odd != "" {
			t.Errorf("%q is taken for another code page", odd)
		}
	}
}

func TestOtherCodePagesAreImplausible(t *testing.T) {
	for name, samples := range map[string]string{
		"shift_jis":    "東京 横浜 さくら カタカナ 山田太郎 ｶﾀｶﾅ",
		"euc-jp":       "東京 横浜 さくら",
		"gbk":          "北京 上海 广州 深圳 张伟",
		"big5":         "台北 高雄 台中",
		"euc-kr":       "서울 부산 김민준",
		"windows-1251": "Казань Самара Москва Уфа Иван Київ",
		"koi8-r":       "Казань Москва",
		"ibm866":       "Казань Москва",
		"windows-1250": "Łódź Wrocław Gdańsk Poznań Białystok Dvořák Budějovice České Třebíč Timişoara " +
			"Bacău Gödöllő Košice,Ľubica",
		"iso-8859-2":   "Łódź Wrocław Plzeň,Košice",
		"windows-1253": "Αθήνα Πάτρα",
		"windows-1254": "Eskişehir İstanbul İzmir Ağrı,Muş Gümüşhane",
		"windows-1255": "ירושלים חיפה",
		"windows-1256": "القاهرة دبي",
		"windows-1257": "Klaipėda,Panevėžys",
		"windows-874":  "กรุงเทพ",
		"cp850":        "Köln Café Bogotá,Medellín España",
		"macintosh":    "Zürich Café Liège,Genève,Orléans",
	} {
		for sample := range strings.FieldsSeq(samples) {
			if decoded := misread(t, sample, name); implausibleWord(decoded) == "" {
				t.Errorf("%s in %s passes as %q", sample, name, decoded)
			}
		}
	}
}

func TestOneOddWordDoesNotSpoilWesternText(t *testing.T) {
	if odd := implausibleWord([]byte(strings.Repeat("Zürich,", 10) + "Wroc³aw")); odd != "" {
		t.Errorf("%q spoils it", odd)
	}
}
