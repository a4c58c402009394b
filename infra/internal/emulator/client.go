package emulator

import (
	"io"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

// An emulator wants a region and credentials, and checks neither.
const (
	region = "us-east-1"
	key    = "local"
)

// Config points the AWS SDK at an emulator, and at nothing else.
func Config(endpoint string) aws.Config {
	return aws.Config{
		Region:       region,
		BaseEndpoint: &endpoint,
		Credentials:  credentials.NewStaticCredentialsProvider(key, key, ""),
		HTTPClient:   plainBodies{&http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}},
	}
}

// Env does the same for a child process.
func Env(endpoint string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + endpoint,
		"AWS_REGION=" + region,
		"AWS_ACCESS_KEY_ID=" + key,
		"AWS_SECRET_ACCESS_KEY=" + key,
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=/dev/null",
		"AWS_SHARED_CREDENTIALS_FILE=/dev/null",
	}
}

// plainBodies hides a request body's WriteTo method. With that method, a very fast answer can break the connection, and
// the SDK then repeats a call that succeeded. A repeated receive would hide messages that nobody got.
type plainBodies struct{ client *http.Client }

func (p plainBodies) Do(r *http.Request) (*http.Response, error) {
	if r.Body != nil && r.Body != http.NoBody {
		r.Body = struct{ io.ReadCloser }{r.Body}
	}
	return p.client.Do(r)
}
