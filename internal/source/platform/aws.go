package platform

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	claude "github.com/anthropics/anthropic-sdk-go/v2/aws"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/smithy-go/logging"
)

const (
	awsWorkspaceVariable = "ANTHROPIC_AWS_WORKSPACE_ID"
	awsService           = "aws-external-anthropic" // as a signature names it
	checkAWS             = "check the role, AWS_PROFILE or the access keys, or set ANTHROPIC_AWS_API_KEY"
)

// onAWS opens Claude Platform on AWS, by its API key or else by AWS's own credentials.
func onAWS(ctx context.Context, choice Choice) (a access, err error) {
	if err := checkBaseURL("ANTHROPIC_AWS_BASE_URL"); err != nil {
		return a, err
	}
	a.workspace, err = choice.workspace(awsWorkspaceVariable)
	if err != nil {
		return a, err
	}
	if a.workspace == "" {
		return a, CredentialError{
			Cause: "the platform on AWS needs a workspace", Remedy: "name it with --workspace or " + awsWorkspaceVariable,
		}
	}
	settings := claude.ClientConfig{WorkspaceID: a.workspace}
	settings.APIKey, err = readKey("ANTHROPIC_AWS_API_KEY")
	if err != nil {
		return a, err
	}
	a.credential, a.remedy = "the API key", "check ANTHROPIC_AWS_API_KEY, its IAM policy and AWS_REGION"
	if settings.APIKey == "" {
		identity, err := findAWSIdentity(ctx)
		if err != nil {
			return a, err
		}
		settings.AWSCredentials, settings.AWSRegion, a.signer = identity, identity.Region, identity.sign
		a.credential, a.remedy = "the AWS credentials", "check them, their IAM policy, AWS_REGION and the clock"
	}
	client, err := claude.NewClient(context.WithValue(ctx, connecting{}, true), settings)
	if err != nil { // all else that it checks has been given
		return a, CredentialError{Cause: "no AWS region was found", Remedy: "set AWS_REGION to the workspace's"}
	}
	a.options = append(a.options, option.Join(client.Options...), option.WithoutEnvironmentDefaults())
	return a, nil
}

// connecting marks the SDK's first try of the credentials. It is skipped, since an outage would leave us with no client.
type connecting struct{}

// awsIdentity gives AWS's credentials, or a CredentialError.
type awsIdentity struct{ aws.Config }

func findAWSIdentity(ctx context.Context) (awsIdentity, error) {
	id, idErr := readKey("AWS_ACCESS_KEY_ID")
	key, keyErr := readKey("AWS_SECRET_ACCESS_KEY")
	token, tokenErr := readKey("AWS_SESSION_TOKEN")
	if err := errors.Join(idErr, keyErr, tokenErr); err != nil {
		return awsIdentity{}, err
	}
	options := []func(*config.LoadOptions) error{config.WithLogger(logging.Nop{})}
	if id != "" && key != "" { // which AWS's own search would not find in files
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(id, key, token)))
	}
	found, err := config.LoadDefaultConfig(ctx, options...)
	if _, missing := errors.AsType[config.SharedConfigProfileNotExistError](err); missing {
		cause := fmt.Sprintf("the AWS profile %.40q is missing", os.Getenv("AWS_PROFILE"))
		return awsIdentity{}, CredentialError{Cause: cause, Remedy: checkAWS}
	}
	if err != nil {
		return awsIdentity{}, CredentialError{Cause: "the AWS configuration cannot be loaded", Remedy: checkAWS}
	}
	return awsIdentity{found}, nil
}

// Retrieve makes it an aws.CredentialsProvider.
func (id awsIdentity) Retrieve(ctx context.Context) (aws.Credentials, error) {
	if ctx.Value(connecting{}) != nil {
		return aws.Credentials{}, nil
	}
	ofInstance := aws.IsCredentialsProvider(id.Credentials, (*ec2rolecreds.Provider)(nil))
	if ofInstance {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, instanceTimeout)
		defer cancel()
	}
	found, err := id.Credentials.Retrieve(ctx)
	if err == nil {
		return found, nil
	}
	status := 0
	if answer, ok := errors.AsType[awsAnswer](err); ok {
		status = answer.HTTPStatusCode()
	}
	if ofInstance && status < http.StatusInternalServerError {
		return found, CredentialError{Cause: "no AWS credentials were found", Remedy: checkAWS}
	}
	return found, tokenFailure("the request for AWS credentials", err, status, checkAWS)
}

// awsAnswer is an error of any of AWS's services.
type awsAnswer interface {
	error
	HTTPStatusCode() int
}

// sign is a signer.
func (id awsIdentity) sign(request *http.Request, digest string) error {
	found, err := id.Retrieve(request.Context())
	if err != nil {
		return err
	}
	return v4.NewSigner().SignHTTP(request.Context(), found, request, digest, awsService, id.Region, time.Now())
}
