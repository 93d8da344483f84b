// Command serve runs the tests' S3 server for Python. It prints its URL, and ends when its input does.
package main

import (
	"fmt"
	"io"
	"os"

	"basalticred/native/internal/store/s3/s3test"
)

func main() {
	fmt.Println(s3test.Listen().URL)
	_, _ = io.Copy(io.Discard, os.Stdin)
}
