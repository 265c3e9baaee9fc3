package traffic

import "testing"

const plainJSON = "Content-Type: application/json"

func restPost(service, path, body string, headers ...string) Request {
	return request("POST https://"+service+".amazonaws.com"+path, body, append(headers, signed(service))...)
}

func TestTheGatePassesAWSReadsByPost(t *testing.T) {
	const queues = "/v1/describejobqueues"
	checkAll(t, AWSReads, map[string]Request{
		"a fixed path":        restPost("batch", queues, "{}", plainJSON),
		"no body":             restPost("xray", "/EncryptionConfig", ""),
		"a path with a label": restPost("guardduty", "/detector/d1/member/get", "{}", plainJSON),
		"a query":             restPost("codeartifact", "/v1/tags?resourceArn=a", ""),
	}, map[string]Request{
		"a write beside it":         restPost("batch", "/v1/createjobqueue", "{}", plainJSON),
		"another service's path":    restPost("ram", queues, "{}", plainJSON),
		"a longer path":             restPost("batch", queues+"/x", "{}", plainJSON),
		"dots for a label":          restPost("guardduty", "/detector/../member/get", "{}", plainJSON),
		"a form":                    restPost("batch", queues, "a=b", form),
		"a form labelled as JSON":   restPost("batch", queues, "Action=DeleteVpc", plainJSON),
		"a write's target":          restPost("batch", queues, "{}", plainJSON, "X-Amz-Target: X.DeleteY"),
		"no signature":              request("POST https://batch.amazonaws.com"+queues, "{}", plainJSON),
		"a read that makes a user":  restPost("datazone", "/v2/domains/d/get-portal-login-url", ""),
		"a read that reports usage": restPost("xray", "/SamplingTargets", "{}", plainJSON),
		"a search":                  restPost("resource-explorer-2", "/Search", "{}", plainJSON),
		"a GET that creates":        request("GET https://iot.amazonaws.com/endpoint", "", signed("iot")),
	})
}

func TestTheGateRefusesGooglesGETsThatWrite(t *testing.T) {
	const api = "https://api.googleapis.com/v1/"
	checkAll(t, FetchesAndLogins, map[string]Request{
		"a policy":            request("GET "+api+"projects/p/topics/t:getIamPolicy", ""),
		"a secret":            request("GET "+api+"projects/p/secrets/s/versions/1:access", ""),
		"a colon in the path": request("GET "+api+"projects/example.com:p/topics/t", ""),
	}, map[string]Request{
		"a move":           request("GET "+api+"organizations/1/billingAccounts/2:move", ""),
		"a restore":        request("GET "+api+"datasets/1/datasetVersions/2:restore?alt=json", ""),
		"the same escaped": request("GET "+api+"datasets/1/datasetVersions/2%3Arestore", ""),
		"an unknown verb":  request("GET "+api+"things/t:listen", ""),
		"a service agent":  request("GET https://storage.googleapis.com/storage/v1/projects/p/serviceAccount", ""),
		"a read by POST":   request("POST "+api+"projects/p:getIamPolicy", "{}"),
	})
}

func TestKindOfAPost(t *testing.T) {
	const account = "POST https://a.test/subscriptions/s/storageAccounts/a"
	const group = "POST https://a.test/compute/v1/projects/p/zones/z/instanceGroups/g"
	for _, test := range []struct {
		request Request
		want    Kind
	}{
		{restPost("batch", "/v1/describejobqueues", "{}"), Read},
		{restPost("batch", "/v1/updatejobqueue", "{}"), Write},
		{restPost("resource-explorer-2", "/Search", "{}"), Read},
		{restPost("dynamodb", "/", "{}", "X-Amz-Target: DynamoDB.Query"), Read},
		{request("POST https://a.test/v1/projects/p:getIamPolicy", "{}"), Read},
		{request("POST https://a.test/v1/projects/p:setIamPolicy", "{}"), Write},
		{request(group+"/listInstances", "{}"), Read},
		{request(group+"/addInstances", "{}"), Write},
		{request(account+"/listKeys", ""), Read},
		{request(account+"/regenerateKey", ""), Write},
		{request("POST https://a.test/lists", "{}"), Write},
	} {
		if kind, named := test.request.Kind(), KindOfRefused(test.request.String()); kind != test.want || named != kind {
			t.Errorf("%s is of kind %d, and by its name %d; want %d", test.request, kind, named, test.want)
		}
	}
	for query, want := range map[string]Kind{"query($a:ID!){a}": Read, "{a}": Read, "mutation{a}": Write} {
		if got := request("POST https://a.test/graphql", `{"query":"`+query+`"}`).Kind(); got != want {
			t.Errorf("%s is of kind %d, want %d", query, got, want)
		}
	}
}
