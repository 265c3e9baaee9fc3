package traffic

import "github.com/tfbisect/tfbisect/internal/util/lazyregexp"

var (
	// customMethod ends the path of a call to Google that is none of get, list, create, update and delete.
	customMethod = lazyregexp.New(`:([a-z][A-Za-z0-9]*)/?$`)
	readingVerb  = lazyregexp.New(
		`^((get|list|search|fetch|lookup|query|find|describe|retrieve|batchGet)([A-Z]\w*)?|access|testIamPermissions)$`)
	// serviceAgent matches the paths at which Storage, BigQuery and Storage Transfer make their account if it is missing.
	serviceAgent = lazyregexp.New(`/projects/[^/]+/serviceAccount$|^/v1/googleServiceAccounts/`)
)

// customVerb is the name of a custom method, such as getIamPolicy, or empty.
func (r Request) customVerb() string {
	if m := customMethod.FindStringSubmatch(r.URL.Path); m != nil {
		return m[1]
	}
	return ""
}

// isSafeFetch is Fetches, less Google's GETs that may write, such as billingAccounts.move and datasetVersions.restore.
func isSafeFetch(r Request) bool {
	verb := r.customVerb()
	return r.Fetches() && (verb == "" || readingVerb.MatchString(verb)) && !serviceAgent.MatchString(r.URL.Path)
}
