package httpclient

import (
	"context"
	"fmt"
	"net/http"
)

// worthwhileGain is how much a resumed body must grow for a failed attempt not to count.
const worthwhileGain = 1 << 20

// offset is where the next attempt should begin.
func (r Request) offset() int64 {
	if r.ResumeAt == nil {
		return 0
	}
	return r.ResumeAt()
}

// sendResuming asks for the rest of the body, and then for the whole if the server will not give just that.
// It returns the offset at which the answer's body begins.
func (c *Client) sendResuming(ctx context.Context, r Request) (_ *http.Response, from int64, _ error) {
	from = r.offset()
	resp, err := c.send(ctx, r, from)
	switch {
	case err != nil || from == 0 || resp.StatusCode == http.StatusOK:
		return resp, 0, err
	case resp.StatusCode == http.StatusPartialContent && isRest(resp.Header.Get("Content-Range"), from):
		return resp, from, nil
	case resp.StatusCode != http.StatusNotImplemented && statusError(resp).Cause != Rejected:
		return resp, 0, nil // the range is not what it objects to
	}
	_ = resp.Body.Close()
	resp, err = c.send(ctx, r, 0)
	return resp, 0, err
}

// isRest reports whether a Content-Range reaches from an offset to the end.
func isRest(contentRange string, from int64) bool {
	var first, last, total int64
	_, err := fmt.Sscanf(contentRange, "bytes %d-%d/%d", &first, &last, &total)
	return err == nil && first == from && last == total-1
}
