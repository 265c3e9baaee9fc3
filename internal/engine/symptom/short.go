package symptom

import (
	"maps"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/sandbox/traffic"
	"github.com/tfbisect/tfbisect/internal/sandbox/traffic/replay"
	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

// A change that the fence stopped at a login or a read has not come as far as its write. All that
// the provider does in between has not run, so the lack of a failure there shows nothing.

// failedLogin matches how the clients of Google, AWS, Azure and Kubernetes say that they got no credentials.
// They may name the write that those were for, and not the login.
var failedLogin = lazyregexp.New(`(?i)` + strings.Join([]string{
	`cannot fetch token|could not find default credentials|/computeMetadata/`,
	`failed to (refresh cached|retrieve) credentials|no valid credential sources|NoCredentialProviders`,
	`authorizing request|obtaining (auth\w* |access )token|could not acquire access token|\w+Credential(:| authenti)`,
	`ManagedIdentityAuthorizer|/metadata/identity/|metadata: GCE|compute: Received \d+`,
	`getting credentials: exec`,
}, "|"))

// shortOfWrite says at which login or read the change to one of the resources was stopped, or returns "".
// use is how the failing run used a recording, if it had one. Its replies show how far the reads have to go.
func (f *Fence) shortOfWrite(addresses []string, use *replay.Use) string {
	recorded := use != nil && len(use.Replies) > 0
	isShort := func(request string) bool {
		kind := traffic.KindOfRefused(request)
		return kind == traffic.Login || kind == traffic.Read && !recorded
	}
	for _, address := range addresses {
		request := f.Stops[address]
		switch {
		case f.Finished[address]:
			continue
		case request != "" && isShort(request):
		case f.failedToLogIn(address):
			request = "a login"
		case request == "" && len(f.Requests) > 0 && all(f.Requests, isShort):
			request = f.Requests[0]
		default:
			continue
		}
		return "stopped behind the fence at " + request + ", before the change to " + address + " was sent"
	}
	return ""
}

func all(requests []string, test func(string) bool) bool {
	return !slices.ContainsFunc(requests, func(request string) bool { return !test(request) })
}

func (f *Fence) failedToLogIn(address string) bool {
	return slices.ContainsFunc(f.Errors, func(s Symptom) bool {
		_, concerned := slices.BinarySearch(s.Addresses, address)
		return concerned && failedLogin.MatchString(strings.Join(strings.Fields(s.Message), " "))
	})
}

// stoppedShort is shortOfWrite for all the changes of an apply that did not get to its end.
func (o Observation) stoppedShort() string {
	if o.Fence == nil || o.Ended {
		return ""
	}
	return o.Fence.shortOfWrite(slices.Sorted(maps.Keys(o.Fence.Started)), o.Replay)
}
