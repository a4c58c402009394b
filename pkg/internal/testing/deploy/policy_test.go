package deploy

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go/middleware"
)

// actions has the operations whose IAM action goes by another name.
var actions = map[string]string{
	"sqs:SendMessageBatch":          "sqs:SendMessage",
	"s3:ListObjectsV2":              "s3:ListBucket",
	"s3:DeleteObjects":              "s3:DeleteObject",
	"bedrockruntime:ConverseStream": "bedrock:InvokeModelWithResponseStream",
}

// forAWS has what AWS does in a function's name, by the Sid of its statement. No call of ours shows it.
var forAWS = map[string][]string{
	"LambdaWritesLogs":    {"logs:CreateLogStream", "logs:PutLogEvents"},
	"LambdaPollsTheQueue": {"sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"},
	"ServicesUseTheKey":   {"kms:Decrypt", "kms:GenerateDataKey"},
	"LambdaJoinsTheVpc": {
		"ec2:AssignPrivateIpAddresses", "ec2:CreateNetworkInterface", "ec2:DeleteNetworkInterface",
		"ec2:DescribeNetworkInterfaces", "ec2:DescribeSubnets", "ec2:UnassignPrivateIpAddresses",
	},
}

// call is a permission that a function needed. Its resource is as the template writes it.
type call struct {
	function, action, resource string
	// partition is the key of a call to the table, or the prefix of a listing, as far as its kind.
	partition string
}

type calls struct {
	mu   sync.Mutex
	seen map[call]bool
}

func (c *calls) add(made ...call) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.seen == nil {
		c.seen = map[call]bool{}
	}
	for _, one := range made {
		c.seen[one] = true
	}
}

func (c *calls) list() []call {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.seen))
}

// recorder notes each call that an SDK client makes.
func (c *calls) recorder(function string, names map[string]string) func(*middleware.Stack) error {
	record := func(ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
	) (middleware.InitializeOutput, middleware.Metadata, error) {
		service := strings.ToLower(strings.ReplaceAll(awsmiddleware.GetServiceID(ctx), " ", ""))
		operation := service + ":" + awsmiddleware.GetOperationName(ctx)
		action := cmp.Or(actions[operation], operation)
		for _, resource := range resources(action, reflect.ValueOf(in.Parameters).Elem(), names) {
			c.add(call{function, action, resource, partitionOf(in.Parameters)})
		}
		return next.HandleInitialize(ctx, in)
	}
	return func(s *middleware.Stack) error {
		return s.Initialize.Add(middleware.InitializeMiddlewareFunc("record", record), middleware.After)
	}
}

// resources says what IAM would check for a call. One that it does not know needs "*".
func resources(action string, in reflect.Value, names map[string]string) []string {
	field := func(name string) string {
		if f := in.FieldByName(name); f.IsValid() && !f.IsNil() {
			return f.Elem().String()
		}
		return ""
	}
	arn := func(id, name string) string {
		if name != names["<"+id+">"] {
			return name
		}
		return "<" + id + ".Arn>"
	}
	switch {
	case field("IndexName") != "":
		return []string{arn("Table", field("TableName")) + "/index/" + field("IndexName")}
	case field("TableName") != "":
		return []string{arn("Table", field("TableName"))}
	case in.FieldByName("RequestItems").IsValid():
		var tables []string
		for _, name := range in.FieldByName("RequestItems").MapKeys() {
			tables = append(tables, arn("Table", name.String()))
		}
		return tables
	case field("QueueUrl") != "":
		return []string{arn("Queue", field("QueueUrl"))}
	case action == "s3:ListBucket":
		return []string{arn("Bucket", field("Bucket"))}
	case field("Bucket") != "":
		return []string{arn("Bucket", field("Bucket")) + "/" + cmp.Or(field("Key"), "any")}
	case field("ModelId") != "": // A profile needs itself, the project, and its model in whichever region serves the call.
		_, foundation, _ := strings.Cut(field("ModelId"), ".")
		const own = "arn:aws:bedrock:us-east-1:123456789012:"
		return []string{
			own + "inference-profile/" + field("ModelId"), own + "project/default",
			"arn:aws:bedrock:us-west-2::foundation-model/" + foundation,
		}
	}
	for ref, name := range names {
		if name == field("SecretId") {
			return []string{ref}
		}
	}
	return []string{"*"}
}

func allows(statement value, c call) bool {
	return statement.at("Effect").String() == "Allow" && meets(statement.at("Condition"), c) &&
		slices.Contains(statement.at("Action").strings(), c.action) &&
		slices.ContainsFunc(statement.at("Resource").strings(), func(pattern string) bool {
			return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(c.resource)
		})
}

// checkAllowed uses the template's defaults, which grant the least.
func checkAllowed(t *testing.T, made []call) {
	t.Helper()
	tp := loadTemplate(t, nil)
	for _, c := range made {
		if !slices.ContainsFunc(tp.statements(c.function), func(s value) bool { return allows(s, c) }) {
			t.Errorf("%s needs %s on %s, which its role does not allow", c.function, c.action, c.resource)
		}
	}
}

// checkUsed uses every option, which grants the most.
func checkUsed(t *testing.T, made []call) {
	t.Helper()
	tp := loadTemplate(t, everyOption)
	for _, function := range tp.functions() {
		for _, s := range tp.statements(function) {
			own := forAWS[s.at("Sid").String()]
			if own == nil && slices.Contains(s.at("Resource").strings(), "*") {
				t.Errorf("%s may %s on any resource", function, s.at("Action"))
			}
			for _, action := range s.at("Action").strings() {
				used := func(c call) bool { return c.function == function && c.action == action && allows(s, c) }
				if !slices.Contains(own, action) && !slices.ContainsFunc(made, used) {
					t.Errorf("%s may %s on %s, and no scenario makes that call", function, action, s.at("Resource"))
				}
			}
		}
	}
}
