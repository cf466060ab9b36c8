// Package secrets reads passwords and certificates from files. No error quotes one.
package secrets

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
)

// Read returns a file's text, less the byte order mark and line break of an editor.
func Read(path string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	return trim(path, text)
}

// Password is Read for a file that may be renewed. Once it has succeeded, it always does.
func Password(log *slog.Logger, path string) (string, error) {
	return renewed(log, source{"password", path, ""}, func(texts [][]byte) (string, error) { return trim(path, texts[0]) })
}

func trim(path string, text []byte) (string, error) {
	secret := strings.TrimRight(strings.TrimPrefix(string(text), "\uFEFF"), "\r\n")
	if secret == "" {
		return "", fmt.Errorf("%s is empty", path)
	}
	return secret, nil
}
