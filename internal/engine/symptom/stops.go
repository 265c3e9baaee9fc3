package symptom

import (
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
	"github.com/tfbisect/tfbisect/runner/failure"
)

// failedRequest matches how Go's HTTP client names a request that got no reply, up to its query.
var failedRequest = lazyregexp.New(`\b(Get|Head|Post|Put|Patch|Delete) "https?://(?:[^/"@]*@)?([^"?]+)`)

// stopsOf finds, for each resource that failed, the refused request that its error quotes.
func stopsOf(errs []failure.Diagnostic, refused []string) map[string]string {
	stops := map[string]string{}
	for _, d := range errs {
		text := strings.Join(strings.Fields(d.String()), " ") // Terraform wraps long lines
		for _, request := range refused {
			if len(request) > len(stops[d.Address]) && strings.Contains(text, request) {
				stops[d.Address] = request
			}
		}
		// The gate sees nothing of a provider that it has no rules for, or of a call to loopback.
		// A request that failed for want of a login quotes that after itself.
		if quoted := failedRequest.FindAllStringSubmatch(text, -1); quoted != nil && stops[d.Address] == "" {
			m := quoted[len(quoted)-1]
			stops[d.Address] = strings.ToUpper(m[1]) + " " + m[2]
		}
	}
	return stops
}

// stopOf names the request at which the first of the resources was stopped, or returns "" if that is not known.
func (f *Fence) stopOf(addresses []string) string {
	for _, address := range addresses {
		if request := f.Stops[address]; request != "" {
			return request
		}
	}
	if len(f.Requests) == 1 || len(f.Requests) > 0 && len(addresses) == 0 {
		return f.Requests[0]
	}
	return ""
}

// refusedCall describes the call at which the resources' changes were stopped.
func (f *Fence) refusedCall(addresses []string) string {
	if request := f.stopOf(addresses); request != "" {
		return request + ", which the fence refused"
	}
	return "an API call that the fence refused"
}

// directToLoopback matches a dial of this machine that did not go to the fence's proxy.
var directToLoopback = lazyregexp.New(`(proxyconnect tcp: )?dial tcp (127\.[\d.]+|\[::1\]):\d+`)

// Loopback returns an address of this machine that a provider could not reach, or "". f may be nil.
func (f *Fence) Loopback() string {
	if f == nil {
		return ""
	}
	for _, s := range f.Errors {
		if m := directToLoopback.FindStringSubmatch(s.Message); m != nil && m[1] == "" {
			return strings.TrimPrefix(m[0], "dial tcp ")
		}
	}
	return ""
}

// StoppedOnlyWrites reports whether every resource is known to have stopped at a request other than GET and HEAD.
func (f *Fence) StoppedOnlyWrites() bool {
	for _, request := range f.Stops {
		if strings.HasPrefix(request, "GET ") || strings.HasPrefix(request, "HEAD ") {
			return false
		}
	}
	return len(f.Stops) > 0 && !slices.ContainsFunc(f.Errors, func(s Symptom) bool {
		return slices.ContainsFunc(s.Addresses, func(address string) bool { return f.Stops[address] == "" })
	})
}

// whyNotBegun ends a sentence about a change that never began with what kept it from that.
func (f *Fence) whyNotBegun() string {
	if address := f.Loopback(); address != "" {
		return ": a provider's endpoint is on this machine's loopback (" + address +
			"), which cannot be reached from behind the fence"
	}
	if request := f.stopOf(nil); request != "" {
		return ", at " + request
	}
	if i := slices.IndexFunc(f.Errors, func(s Symptom) bool { return !isInterruption(s) }); i >= 0 {
		return ": " + f.Errors[i].Message
	}
	return ""
}

func isInterruption(s Symptom) bool {
	return slices.ContainsFunc(s.Errors, failure.Diagnostic.Interrupted)
}

// masked returns a copy whose text has been through mask.
func (f *Fence) masked(mask func(string) string) *Fence {
	copied := *f
	copied.Errors = maskAll(f.Errors, mask)
	copied.Requests = nil
	copied.Stops = map[string]string{}
	for _, request := range f.Requests {
		copied.Requests = append(copied.Requests, mask(request))
	}
	for address, request := range f.Stops {
		copied.Stops[address] = mask(request)
	}
	return &copied
}
