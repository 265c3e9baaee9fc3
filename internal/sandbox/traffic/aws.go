package traffic

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tfbisect/tfbisect/internal/util/lazyregexp"
)

var (
	readName = lazyregexp.New(`^(Describe|Get|List|Head)[A-Z][A-Za-z0-9]*$`)
	cborPath = lazyregexp.New(`^/service/[\w.]+/operation/(\w+)$`)
	// queuePath is where older clients of SQS send their calls.
	queuePath = lazyregexp.New(`^/\d{12}/[\w.-]+$`)
	scope     = lazyregexp.New(`^AWS4-\S+ Credential=([^/]+)/\d{8}/(?:([\w-]+)/)?([\w-]+)/aws4_request`)
)

// notReads are named like reads, but create, claim, send or start something.
var notReads = []string{
	"GetActivityTask",                                       // Step Functions hands the task to the caller
	"GetClusterCredentials", "GetClusterCredentialsWithIAM", // Redshift may create a database user
	"GetCredentials",                              // and so may Redshift Serverless
	"GetId", "GetOpenIdTokenForDeveloperIdentity", // Cognito creates an identity
	"GetUserAttributeVerificationCode",                 // Cognito sends a message
	"GetTokensFromRefreshToken",                        // Cognito may rotate the token
	"GetParametersForImport", "GetParametersForExport", // a key pair is made
	"GetInstanceAccessDetails", "GetInstanceAccess", "GetComputeAccess", // a key is put on a machine
	"GetScalingConfigurationRecommendation",   // SageMaker starts a job
	"GetBackendAPIModels", "GetCisScanReport", // and so may Amplify and Inspector
	"GetSamplingTargets", "GetEventPrediction", // X-Ray and Fraud Detector keep what they are told
	"GetBuyerDashboard", // Marketplace opens a session
}

// unsafeFetches are the beginnings of paths, by service, at which a GET is not a read.
var unsafeFetches = map[string][]string{
	"execute-api":      {"/"}, // the user's own code
	"vpc-lattice-svcs": {"/"},
	"iot":              {"/confirmdestination/", "/endpoint", "/registrationcode"},
	"iotdata":          {"/mqtt"},
	"neptune-db":       {"/"}, // a query in the URL may write
	"appsync":          {"/graphql"},
	"appconfig":        {"/configuration"}, // uses up its token
}

var stsLogins = []string{
	"AssumeRole", "AssumeRoleWithSAML", "AssumeRoleWithWebIdentity", "AssumeRoot",
	"GetSessionToken", "GetFederationToken",
}

// A Signature is what an AWS signature says of the caller and the service.
type Signature struct{ KeyID, Region, Service string }

// Signature is zero unless the request carries an AWS signature in its headers.
func (r Request) Signature() Signature {
	if m := scope.FindStringSubmatch(r.Header.Get("Authorization")); m != nil {
		return Signature{KeyID: m[1], Region: m[2], Service: m[3]}
	}
	return Signature{}
}

// operations returns every name that any of AWS's protocols could take for the
// request's operation. It reports false if a part that may hold one cannot be read.
func (r Request) operations() (names []string, ok bool) {
	for _, target := range r.Header.Values("X-Amz-Target") {
		if strings.Contains(target, ",") {
			return nil, false
		}
		names = append(names, target[strings.LastIndexByte(target, '.')+1:])
	}
	if m := cborPath.FindStringSubmatch(r.URL.EscapedPath()); m != nil {
		names = append(names, m[1])
	}
	encoded := []string{r.URL.RawQuery}
	if r.IsForm() {
		encoded = append(encoded, string(r.Body))
	}
	for _, text := range encoded {
		for field := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == '&' || c == ';' }) {
			rawName, rawValue, _ := strings.Cut(field, "=")
			name, nameErr := url.QueryUnescape(rawName)
			value, valueErr := url.QueryUnescape(rawValue)
			if nameErr != nil || valueErr != nil {
				return nil, false
			}
			name = strings.TrimSpace(name)
			if strings.EqualFold(name, "Action") || strings.EqualFold(name, "Operation") {
				names = append(names, value)
			}
		}
	}
	return names, true
}

// namesOnly reports whether the request is a call of operations that are all accepted. A
// service that goes by the path ignores such names, so the path must be one that leaves it to them.
func (r Request) namesOnly(accepted func(operation string) bool) bool {
	names, ok := r.operations()
	if !ok || len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return !accepted(name) }) {
		return false
	}
	service := r.Signature().Service
	path := r.URL.EscapedPath()
	switch {
	case strings.HasPrefix(service, "s3"), r.runsUsersCode():
		return false
	case r.Method == http.MethodPost && r.URL.RawQuery != "":
		return false
	case cborPath.MatchString(path):
		return r.mediaType() == "application/cbor" || len(r.Body) == 0
	case path != "/" && path != "" && (service != "sqs" || !queuePath.MatchString(path)):
		return false
	}
	// A server that takes forms might read one that is labelled as something else.
	isJSON := strings.HasPrefix(r.mediaType(), "application/x-amz-json-") &&
		!strings.Contains(string(r.Body), "Action=")
	return len(r.Body) == 0 || r.IsForm() || isJSON
}

// runsUsersCode reports whether the request is for a function or an API of the user's own.
func (r Request) runsUsersCode() bool {
	under := func(prefix string) bool { return strings.HasPrefix(r.URL.Path, prefix) }
	return strings.Contains(r.Host(), ".lambda-url.") || strings.Contains(r.Host(), ".execute-api.") ||
		slices.ContainsFunc(unsafeFetches[r.Signature().Service], under)
}

func isReadName(operation string) bool {
	return readName.MatchString(operation) && !slices.Contains(notReads, operation)
}

func isAWSRead(r Request) bool {
	if r.Signature() == (Signature{}) {
		return false // not a call to AWS's own API
	}
	if names, ok := r.operations(); !ok || len(names) > 0 {
		return r.namesOnly(isReadName)
	}
	// In AWS's REST services, the operations sent as GET and HEAD are reads.
	return r.Fetches() && !r.runsUsersCode() || isSafeRESTPost(r)
}

func isAWSLogin(r Request) bool {
	if r.Method == http.MethodGet && strings.HasPrefix(r.Host(), "portal.sso.") &&
		r.URL.Path == "/federation/credentials" {
		names, ok := r.operations()
		return ok && len(names) == 0
	}
	service := r.Signature().Service
	return (service == "sts" || service == "") &&
		r.namesOnly(func(operation string) bool { return slices.Contains(stsLogins, operation) })
}
