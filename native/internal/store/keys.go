package store

import "strings"

// Keys are joined and cut as plain text. Package path would also clean them, which turns the // of a URL
// into one slash, and drops "link/.." before the link is followed.

// Join returns the key of a relative name within a directory. An empty name is the directory itself.
func Join(dir, name string) string {
	if name = strings.TrimSuffix(name, "/"); name == "" {
		return dir
	}
	if dir == "" {
		return name
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}

// IsRemote reports whether a key is a URL of S3, for which Hadoop has two more spellings.
// Each request for it then takes long, however little it asks for.
func IsRemote(key string) bool {
	if len(key) < len("s3://") || key[0]|0x20 != 's' || key[1] != '3' {
		return false
	}
	return strings.HasPrefix(key[2:], "://") || strings.HasPrefix(key[2:], "a://") || strings.HasPrefix(key[2:], "n://")
}

// BucketOf returns the URL of a remote key's bucket.
func BucketOf(key string) string {
	scheme, rest, _ := strings.Cut(key, "://")
	bucket, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + bucket
}

// Split returns a key's directory and its last name. The directory of a lone name is empty, and that of "/" or
// of a bucket is itself.
func Split(key string) (dir, name string) {
	at := strings.LastIndexByte(key, '/')
	if at < 0 {
		return "", key
	}
	if IsRemote(key) && at == strings.IndexByte(key, ':')+2 {
		return key, ""
	}
	return key[:max(at, 1)], key[at+1:]
}

// Dir returns a key's directory.
func Dir(key string) string {
	dir, _ := Split(key)
	return dir
}

// Base returns a key's last name.
func Base(key string) string {
	_, name := Split(key)
	return name
}

// Within reports whether key is dir or lies under it. Both must be resolved.
func Within(key, dir string) bool {
	return key == dir || strings.HasPrefix(key, strings.TrimSuffix(dir, "/")+"/")
}
