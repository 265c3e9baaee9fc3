package traffic

import (
	"flag"
	"net/http"
	"net/url"
	"strings"
	"testing"

	tfaddr "github.com/hashicorp/terraform-registry-address"
	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") }

const (
	form    = "Content-Type: application/x-www-form-urlencoded; charset=utf-8"
	awsJSON = "Content-Type: application/x-amz-json-1.1"
)

func signed(service string) string {
	return "Authorization: AWS4-HMAC-SHA256 Credential=AKIA1/20260101/eu-west-1/" + service + "/aws4_request, Signature=0"
}

// request makes one of "METHOD URL", a body and headers.
func request(line, body string, headers ...string) Request {
	method, address, _ := strings.Cut(line, " ")
	parsed, err := url.Parse(address)
	if err != nil {
		panic(err)
	}
	r := Request{Method: method, URL: parsed, Header: http.Header{}, Body: []byte(body)}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Add(name, value)
	}
	return r
}

func TestPolicyFor(t *testing.T) {
	for _, test := range []struct {
		source  string
		vouched bool
		want    Policy
	}{
		{"hashicorp/aws", false, AWSReads},
		{"hashicorp/aws", true, AWSReads}, // vouching must not let a GET with a mutating Action through
		{"registry.opentofu.org/hashicorp/awscc", false, AWSReads},
		{"Azure/azapi", false, FetchesAndLogins},
		{"hashicorp/google-beta", false, FetchesAndLogins},
		{"someone/aws", false, Nothing},
		{"example.com/hashicorp/aws", false, Nothing},
		{"hashicorp/vault", false, Nothing},
		{"hashicorp/vault", true, Fetches},
	} {
		if got := PolicyFor(tfaddr.MustParseProviderSource(test.source), test.vouched); got != test.want {
			t.Errorf("%s, vouched for %t: got %q, want %q", test.source, test.vouched, got, test.want)
		}
	}
}

func TestAWSReads(t *testing.T) {
	const ec2, logs, s3 = "https://ec2.amazonaws.com/", "https://logs.amazonaws.com/", "https://b.s3.amazonaws.com/"
	const lambda, sts = "https://lambda.amazonaws.com/2015-03-31/functions/f", "https://sts.amazonaws.com/"
	query := func(body string) Request { return request("POST "+ec2, body, form, signed("ec2")) }
	target := func(name, body string) Request {
		return request("POST "+logs, body, awsJSON, signed("logs"), "X-Amz-Target: "+name)
	}
	unread := query("")
	unread.Unread = true
	checkAll(t, AWSReads, map[string]Request{
		"a query call":        query("Action=DescribeVpcs&VpcId.1=vpc-1"),
		"a query call by GET": request("GET "+ec2+"?Action=DescribeVpcs", "", signed("ec2")),
		"a JSON call":         target("Logs_20140328.DescribeLogGroups", "{}"),
		"a CBOR call": request(
			"POST "+logs+"service/Granite/operation/ListMetrics",
			"\xa0",
			"Content-Type: application/cbor",
			signed("monitoring"),
		),
		"a REST GET":           request("GET "+lambda, "", signed("lambda")),
		"an S3 HEAD":           request("HEAD "+s3, "", signed("s3")),
		"an S3 subresource":    request("GET "+s3+"?tagging", "", signed("s3")),
		"an old SQS call":      request("POST https://sqs.amazonaws.com/111122223333/q", "Action=GetQueueAttributes", form, signed("sqs")),
		"assuming a role":      request("POST "+sts, "Action=AssumeRole", form, signed("sts")),
		"a web identity login": request("POST "+sts, "Action=AssumeRoleWithWebIdentity", form),
		"an SSO login":         request("GET https://portal.sso.eu-west-1.amazonaws.com/federation/credentials?role_name=r", ""),
	}, map[string]Request{
		"a query write":                      query("Action=CreateVpc"),
		"a JSON write":                       target("Logs_20140328.DeleteLogGroup", "{}"),
		"a CBOR write":                       request("POST "+logs+"service/Granite/operation/PutMetricAlarm", "", signed("monitoring")),
		"a mutating Action in a GET":         request("GET "+ec2+"?Action=TerminateInstances", "", signed("ec2")),
		"the same, escaped":                  request("GET "+ec2+"?%41ction=Terminate%49nstances", "", signed("ec2")),
		"the same, in lower case":            request("GET "+ec2+"?action=TerminateInstances", "", signed("ec2")),
		"the same, after a semicolon":        request("GET "+ec2+"?a=1;Action=TerminateInstances", "", signed("ec2")),
		"the same, as Operation":             request("GET "+ec2+"?Operation=DeleteDomain", "", signed("sdb")),
		"a mutating target on a GET":         request("GET "+logs, "", signed("logs"), "X-Amz-Target: Logs.DeleteLogGroup"),
		"two Actions":                        query("Action=DescribeVpcs&Action=DeleteVpc"),
		"a read in the query, and a write":   request("POST "+ec2+"?Action=DescribeVpcs", "Action=DeleteVpc", form, signed("ec2")),
		"a read as target, and a write":      request("POST "+ec2, "Action=DeleteVpc", form, signed("ec2"), "X-Amz-Target: X.GetY"),
		"a form that is labelled as JSON":    target("X.GetY", "Action=DeleteVpc"),
		"two targets in one header":          target("X.DeleteY, X.GetY", "{}"),
		"a function's payload that reads":    request("POST "+lambda+"/invocations", "Action=GetThing", form, signed("lambda")),
		"a REST write with a read's target":  request("POST "+lambda+"/aliases", "{}", awsJSON, signed("lambda"), "X-Amz-Target: X.GetY"),
		"an S3 POST with a read's Action":    request("POST "+s3, "Action=GetObject", form, signed("s3")),
		"a REST POST":                        request("POST "+lambda+"/aliases", "{}", signed("lambda")),
		"a batch":                            target("DynamoDB_20120810.BatchWriteItem", "{}"),
		"a batch of reads":                   target("DynamoDB_20120810.BatchGetItem", "{}"),
		"a name that only begins like one":   query("Action=Listen"),
		"a Get that claims a task":           target("AWSStepFunctions.GetActivityTask", "{}"),
		"a GET that confirms":                request("GET https://iot.amazonaws.com/confirmdestination/t", "", signed("iot")),
		"a GET of the user's own API":        request("GET https://api.example.com/reset", "", signed("execute-api")),
		"a GET of a function's URL":          request("GET https://a.lambda-url.eu-west-1.on.aws/", "", signed("lambda")),
		"an unsigned GET":                    request("GET https://example.com/reset", ""),
		"an unsigned confirmation":           request("GET https://sns.amazonaws.com/?Action=ConfirmSubscription", ""),
		"a login's name at another service":  query("Action=AssumeRole"),
		"no operation":                       query("VpcId=1"),
		"a compressed body":                  request("POST "+ec2, "Action=DescribeVpcs", form, signed("ec2"), "Content-Encoding: gzip"),
		"a body that is too long to be read": unread,
		"a PUT that is named like a read":    request("PUT "+ec2, "Action=DescribeVpcs", form, signed("ec2")),
		"a method override":                  request("GET "+lambda, "", signed("lambda"), "X-HTTP-Method-Override: DELETE"),
	})
}

func TestFetchesAndLogins(t *testing.T) {
	const arm, entra = "https://management.azure.com/subscriptions/s/things/t", "https://login.microsoftonline.com/tenant"
	const iam = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/a@b.iam"
	checkAll(t, FetchesAndLogins, map[string]Request{
		"a GET":           request("GET "+arm+";rev=1?api-version=2021", ""),
		"a HEAD":          request("HEAD "+arm, ""),
		"Entra's login":   request("POST "+entra+"/oauth2/v2.0/token", "grant_type=client_credentials", form),
		"its older login": request("POST "+entra+"/oauth2/token", "grant_type=client_credentials", form),
		"Google's login":  request("POST https://oauth2.googleapis.com:443/token", "grant_type=refresh_token", form),
		"impersonation":   request("POST "+iam+":generateAccessToken", "{}"),
	}, map[string]Request{
		"a PUT":                             request("PUT "+arm, "{}"),
		"a PATCH":                           request("PATCH "+arm, "{}"),
		"a DELETE":                          request("DELETE "+arm, ""),
		"a POST":                            request("POST "+arm+"/restart", ""),
		"OPTIONS":                           request("OPTIONS "+arm, ""),
		"a method in lower case":            request("get "+arm, ""),
		"a PUT to a login's path":           request("PUT "+entra+"/oauth2/token", "a=b", form),
		"a login's path in the query":       request("POST "+arm+"/restart?x=/oauth2/token", "a=b", form),
		"a login's path after a semicolon":  request("POST "+arm+"/restart;/oauth2/token", "a=b", form),
		"a login's path, escaped":           request("POST "+arm+"%2Foauth2%2Ftoken", "a=b", form),
		"a login's path after dots":         request("POST "+arm+"/../oauth2/token", "a=b", form),
		"JSON to a login's path":            request("POST "+arm+"/oauth2/token", "{}", "Content-Type: application/json"),
		"Google's path on another host":     request("POST https://example.com/token", "a=b", form),
		"signing as a service account":      request("POST "+iam+":signBlob", "{}"),
		"Azure's batch":                     request("POST https://management.azure.com/batch", `{"requests":[]}`),
		"Google's batch":                    request("POST https://compute.googleapis.com/batch/compute/v1", "--b", "Content-Type: multipart/mixed"),
		"a batch in a GET":                  request("GET https://graph.microsoft.com/v1.0/$batch", `{"requests":[]}`),
		"an override":                       request("GET "+arm, "", "X-HTTP-Method-Override: DELETE"),
		"OData's override":                  request("GET "+arm, "", "X-HTTP-Method: MERGE"),
		"a third override":                  request("GET "+arm, "", "X-Method-Override: PUT"),
		"an override in the query":          request("GET "+arm+"?_method=DELETE", ""),
		"Google's override in the query":    request("GET "+arm+"?%24httpMethod=DELETE", ""),
		"an override in a login's form":     request("POST "+entra+"/oauth2/token", "_method=DELETE", form),
		"a POST that claims to be a GET":    request("POST "+arm, "", "X-HTTP-Method-Override: GET"),
		"a WebSocket":                       request("GET "+arm, "", "Upgrade: websocket"),
		"a query that cannot be understood": request("GET "+arm+"?a=%zz", ""),
	})
}

func TestOtherPolicies(t *testing.T) {
	get, login := request("GET https://a.test/x", ""), request("POST https://a.test/oauth2/token", "a=b", form)
	checkAll(t, Fetches, map[string]Request{"a GET": get}, map[string]Request{"a login": login})
	checkAll(t, Nothing, nil, map[string]Request{"a GET": get, "a login": login})
	checkAll(t, "unheard of", nil, map[string]Request{"a GET": get})
}

func checkAll(t *testing.T, policy Policy, passes, refused map[string]Request) {
	t.Helper()
	for name, r := range passes {
		if err := policy.Check(r); err != nil {
			t.Errorf("%s is refused: %v", name, err)
		}
	}
	for name, r := range refused {
		if policy.Check(r) == nil {
			t.Errorf("%s passes", name)
		}
	}
}

// Wherever a server could find a mutating Action, and whatever surrounds it, the request is refused.
func TestAMutatingActionNeverPasses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		noise := rapid.SliceOfN(rapid.SampledFrom([]string{"Action=DescribeVpcs", "Version=1", "", "=", "a=%20", "b;c"}), 0, 3)
		fields := append(noise.Draw(t, "before"), "Action=DeleteVpc")
		hidden := strings.Join(append(fields, noise.Draw(t, "after")...), "&")
		query, body := hidden, strings.Join(noise.Draw(t, "other"), "&")
		if rapid.Bool().Draw(t, "in the body") {
			query, body = body, query
		}
		headers := rapid.SliceOfN(rapid.SampledFrom([]string{form, awsJSON, "X-Amz-Target: X.GetY"}), 0, 2).
			Draw(t, "headers")
		method := rapid.SampledFrom([]string{"GET", "HEAD", "POST"}).Draw(t, "method")
		r := request(method+" https://ec2.amazonaws.com/?"+query, body, append(headers, signed("ec2"))...)
		if AWSReads.Check(r) == nil {
			t.Fatalf("%s passes", r)
		}
	})
}

func TestKindAndName(t *testing.T) {
	for _, test := range []struct {
		request Request
		kind    Kind
		name    string
	}{
		{request("POST https://EC2.test:443/", "Action=DescribeVpcs", form, signed("ec2")), Read, "POST ec2.test (DescribeVpcs)"},
		{request("GET https://ec2.test/?Action=DeleteVpc", "", signed("ec2")), Write, "GET ec2.test (DeleteVpc)"},
		{request("POST https://sts.test/", "Action=AssumeRole", form, signed("sts")), Login, "POST sts.test (AssumeRole)"},
		{request("GET https://b.test:8443/my/token?sig=secret", "", signed("s3")), Read, "GET b.test:8443/my/token"},
		{request("POST https://a.test/v3/auth/tokens", "{}"), Login, "POST a.test/v3/auth/tokens"},
		{request("GET https://a.test/users/1/tokens", ""), Read, "GET a.test/users/1/tokens"},
		{request("PUT https://a.test/v1/auth/approle/login", "{}"), Login, "PUT a.test/v1/auth/approle/login"},
		{request("PUT https://a.test/secrets/token", "{}"), Write, "PUT a.test/secrets/token"},
		{request("POST https://a.test/any", "grant_type=password", form), Login, "POST a.test/any"},
		{request("GET http://a.test/metadata/identity/oauth2/token", ""), Login, "GET a.test/metadata/identity/oauth2/token"},
	} {
		if kind, name := test.request.Kind(), test.request.String(); kind != test.kind || name != test.name {
			t.Errorf("got %q of kind %d, want %q of kind %d", name, kind, test.name, test.kind)
		}
	}
}
