package archive

import (
	"bytes"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/http"
	"time"

	"github.com/digitorus/timestamp"
)

// stamp asks an RFC 3161 time-stamping authority to certify that text exists now. Only the hash of text is sent.
func stamp(ctx context.Context, url string, text []byte) ([]byte, error) {
	nonce := new(big.Int).SetBytes([]byte(rand.Text()[:16]))
	query, err := timestamp.CreateRequest(bytes.NewReader(text), &timestamp.RequestOptions{Hash: crypto.SHA256, Certificates: true, Nonce: nonce})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(query))
	if err != nil {
		return nil, errors.New("the time-stamping authority's URL is not valid") // the URL may contain a password
	}
	request.Header.Set("Content-Type", "application/timestamp-query")
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the time-stamping authority responded with %s", response.Status)
	}
	answer, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	if err == nil {
		_, err = stampedAt(answer, text, nonce)
	}
	return answer, err
}

func stampedAt(answer, text []byte, nonce *big.Int) (time.Time, error) {
	t, err := timestamp.ParseResponse(answer)
	if err != nil {
		return time.Time{}, fmt.Errorf("the time stamp cannot be read: %w", err)
	}
	if sum := sha256.Sum256(text); !bytes.Equal(t.HashedMessage, sum[:]) || nonce != nil && (t.Nonce == nil || t.Nonce.Cmp(nonce) != 0) {
		return time.Time{}, errors.New("the time stamp does not match the seal")
	}
	return t.Time, nil
}
