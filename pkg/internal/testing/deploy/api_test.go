package deploy

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/baton-agent/baton/pkg/api"
)

const (
	apiKey    = "key-" + private + "-0123456789"
	apiConfig = baseConfig + "api_keys: [{key: '${ACME_KEY}', project: acme}]\n"
)

func (a *account) apiURL(w http.ResponseWriter, r *http.Request) {
	h, err := api.New(a.d.platform("Api"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	h.ServeHTTP(w, r.WithContext(invocation(r.Context())))
}

// withAPI deploys again, with DeployApi.
func (d *deployment) withAPI() *deployment {
	d.tp, d.names["<ApiUrl.FunctionUrl>"] = loadTemplate(d.t, map[string]string{"DeployApi": "true"}), d.account.url+"/"
	d.configure(apiConfig)
	return d
}

func (d *deployment) callAPI(method, path, body string) *http.Response {
	req := must(http.NewRequestWithContext(d.t.Context(), method, d.account.url+path, strings.NewReader(body)))(d.t)
	req.Header.Set("Authorization", "Bearer "+apiKey)
	return must(http.DefaultClient.Do(req))(d.t)
}

// overAPI sends a request that is too large for an item, so that the bucket is used too.
func overAPI(d *deployment) {
	d.check(d.withAPI().ops().SetAPIKey(d.t.Context(), "ACME_KEY", apiKey))
	resp := d.callAPI(http.MethodPost, "/run/api/executions",
		fmt.Sprintf(`{"messages": [{"role": "user", "content": %q}]}`, strings.Repeat(private, 9000)))
	defer resp.Body.Close()
	d.work()
	if got := string(must(io.ReadAll(resp.Body))(d.t)); !strings.Contains(got, answer) || !strings.HasSuffix(got, "data: [DONE]\n\n") {
		d.t.Errorf("the stream is %q", got)
	}
}

func apiLosesAnObject(d *deployment) {
	overAPI(d)
	blobs := must(d.store().ListBlobs(d.t.Context(), "api:"))(d.t)
	if len(blobs) == 0 {
		d.t.Fatal("the log has no object")
	}
	name, _, _ := strings.Cut(strings.TrimPrefix(blobs[0].Key, "api:acme:default:"), "/")
	want := func(code string) {
		resp := d.callAPI(http.MethodGet, "/run/api/conversations/"+name+"/events", "")
		defer resp.Body.Close()
		if got := string(must(io.ReadAll(resp.Body))(d.t)); !strings.Contains(got, `"code":"`+code+`"`) {
			d.t.Errorf("the API answered %s, want the code %s", got, code)
		}
	}
	d.account.denied = []string{"/" + d.names["<Bucket>"] + "/api:"}
	want("unavailable")
	d.account.denied, d.account.hidesMissing = nil, true
	for _, b := range blobs {
		d.check(d.store().DeleteBlobs(d.t.Context(), []string{b.Key}))
	}
	want("unreadable")
}

func apiRefused(d *deployment) {
	d.check(d.withAPI().ops().SetAPIKey(d.t.Context(), "ACME_KEY", apiKey))
	d.account.denied = []string{"DynamoDB"}
	for range 3 {
		resp := d.callAPI(http.MethodGet, "/run/api/chat/c/stream", "")
		if resp.Body.Close(); resp.StatusCode != http.StatusServiceUnavailable {
			d.t.Errorf("the API answered %s", resp.Status)
		}
	}
}

func partitionOf(input any) string {
	var key types.AttributeValue
	switch in := input.(type) {
	case *dynamodb.GetItemInput:
		key = in.Key["pk"]
	case *dynamodb.UpdateItemInput:
		key = in.Key["pk"]
	case *dynamodb.PutItemInput:
		key = in.Item["pk"]
	case *dynamodb.QueryInput:
		key = in.ExpressionAttributeValues[":pk"]
	case *s3.ListObjectsV2Input:
		key = &types.AttributeValueMemberS{Value: *in.Prefix}
	}
	if s, ok := key.(*types.AttributeValueMemberS); ok {
		return s.Value[:strings.IndexByte(s.Value, ':')+1]
	}
	return ""
}

// meets knows two conditions, and takes any other to be false.
func meets(condition value, c call) bool {
	patterns := condition.at("ForAllValues:StringLike", "dynamodb:LeadingKeys")
	if c.action == "s3:ListBucket" {
		patterns = condition.at("StringLike", "s3:prefix")
	}
	return condition.v == nil || slices.Contains(patterns.strings(), c.partition+"*")
}

func TestTheAPIIsDeployedOnlyOnRequest(t *testing.T) {
	tp := loadTemplate(t, nil)
	if tp.at("Conditions", "HasApi").v != false || strings.Contains(tp.properties("Dashboard").String(), "<Api") {
		t.Error("the default stack has the API, or its dashboard names a part of it")
	}
	for _, section := range []string{"Resources", "Outputs"} {
		for _, id := range tp.at(section).keys() {
			if conditional := tp.at(section, id, "Condition").String() == "HasApi"; conditional != strings.HasPrefix(id, "Api") {
				t.Errorf("%s depends on HasApi: %t", id, conditional)
			}
		}
	}
	if mode := tp.properties("Api").at("FunctionUrlConfig", "InvokeMode").String(); mode != "RESPONSE_STREAM" {
		t.Errorf("the URL's mode is %q, and the handler can only stream", mode)
	}
}

func TestTheAPIsRoleCannotReachSlackConversations(t *testing.T) {
	for _, c := range []call{
		{"Api", "dynamodb:Query", "<Table.Arn>", "c#slack:"}, {"Api", "dynamodb:PutItem", "<Table.Arn>", "c#slack:"},
		{"Api", "s3:GetObject", "<Bucket.Arn>/slack:C1:1.2/log/1", ""},
		{"Api", "s3:ListBucket", "<Bucket.Arn>", "slack:"}, {"Api", "s3:ListBucket", "<Bucket.Arn>", ""},
	} {
		if slices.ContainsFunc(loadTemplate(t, everyOption).statements("Api"), func(s value) bool { return allows(s, c) }) {
			t.Errorf("the role allows %v", c)
		}
	}
}

func TestDoctorOnTheAPI(t *testing.T) {
	t.Parallel()
	d := newStack(t).ready()
	ctx := t.Context()
	want := func(texts ...string) {
		t.Helper()
		var got []string
		for _, f := range d.ops().Doctor(ctx) {
			if f.Check == "api" {
				got = append(got, f.Status+": "+f.Detail)
			}
		}
		if !slices.EqualFunc(got, texts, strings.Contains) {
			t.Errorf("the findings are %q, and should contain %q", got, texts)
		}
	}
	const starves = "warning: open streams"
	if err := d.ops().SetAPIKey(ctx, "ACME_KEY", apiKey); err == nil || !strings.Contains(err.Error(), "DeployApi") {
		t.Errorf("setting a key with no API: %v", err)
	}
	want()
	d.withAPI()
	if err := d.ops().SetAPIKey(ctx, "ACME_KEY", "short"); err == nil || !strings.Contains(err.Error(), "16 to 512") {
		t.Errorf("setting a short key: %v", err)
	}
	want("failed: no key is set")
	d.check(d.ops().SetAPIKey(ctx, "ACME_KEY", apiKey))
	want("takes the keys ACME_KEY", starves)
	d.check(d.ops().SetAPIKey(ctx, "STRAY_KEY", apiKey+"x"))
	want("warning: it refuses the stored key STRAY_KEY", starves)
	d.check(d.ops().UnsetAPIKey(ctx, "STRAY_KEY"))
	d.account.denied = []string{"DynamoDB"}
	want("failed: it answers HTTP 503")
}
