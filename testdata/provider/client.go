package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

const patience = 5 * time.Second

var errNotFound = errors.New("404 Not Found")

type client struct {
	endpoint, token string
	retry, untiered bool
	kept            net.Conn
}

// proxy differs from http.ProxyFromEnvironment in applying to loopback hosts,
// which is where tests have their servers.
func proxy(*http.Request) (*url.URL, error) {
	address := cmp.Or(os.Getenv("HTTP_PROXY"), os.Getenv("http_proxy"))
	if address == "" {
		return nil, nil
	}
	return url.Parse(address)
}

var proxied = &http.Transport{Proxy: proxy}

// queue calls the API, if there is one.
func (c *client) queue(ctx context.Context, method, name string) error {
	if c.endpoint == "" {
		return nil
	}
	return c.request(ctx, method, c.endpoint+"/queues/"+url.PathEscape(name))
}

func (c *client) request(ctx context.Context, method, url string) error {
	for {
		err := c.send(ctx, proxied, method, url)
		if err == nil || errors.Is(err, errNotFound) || !c.retry || ctx.Err() != nil {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (c *client) send(ctx context.Context, via *http.Transport, method, url string) error {
	_, err := c.exchange(ctx, via, method, url, nil, "")
	return err
}

func (c *client) exchange(
	ctx context.Context, via *http.Transport, method, url string, header map[string]string, body string,
) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	for name, value := range header {
		req.Header.Set(name, value)
	}
	resp, err := (&http.Client{Transport: via, Timeout: patience}).Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	reply, err := io.ReadAll(io.LimitReader(resp.Body, 4096))
	switch {
	case resp.StatusCode == http.StatusNotFound:
		return nil, fmt.Errorf("%s %s: %w", method, url, errNotFound)
	case resp.StatusCode >= 300:
		return nil, fmt.Errorf("%s %s: %s: %s", method, url, resp.Status, reply)
	}
	return reply, err
}

func dialKept(address string) (net.Conn, error) {
	via, err := proxy(nil)
	if err != nil {
		return nil, err
	}
	if via == nil {
		return net.DialTimeout("tcp", address, patience)
	}
	conn, err := net.DialTimeout("tcp", via.Host, patience)
	if err != nil {
		return nil, err
	}
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if password, ok := via.User.Password(); ok {
		req.SetBasicAuth(via.User.Username(), password)
		req.Header = http.Header{"Proxy-Authorization": req.Header["Authorization"]}
	}
	status, err := exchange(conn, req)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("CONNECT %s: status %d", address, status)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// exchange sends one request on an open connection and returns the answer's status.
func exchange(conn net.Conn, req *http.Request) (int, error) {
	if err := conn.SetDeadline(time.Now().Add(patience)); err != nil {
		return 0, err
	}
	if err := req.Write(conn); err != nil {
		return 0, err
	}
	resp, err := http.ReadResponse(bufio.NewReader(conn), req) //nolint:bodyclose // the connection stays in use
	if err != nil {
		return 0, err
	}
	return resp.StatusCode, nil
}
