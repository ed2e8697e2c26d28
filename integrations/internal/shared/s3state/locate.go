package s3state

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"qfleet/integrations/internal/shared/credentials"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/clients/awsauth"
	"qfleet/internal/core/fault"
)

const envPrefix = "APP_INTERFACE_STATE_"

func env(name string) string { return os.Getenv(envPrefix + name) }

// Named reports whether the environment or the settings name a state.
func Named(settings *queries.StateSettings) bool { return settings != nil || env("BUCKET") != "" }

// locate picks the first source that is complete, in upstream's order. There is
// no bucket if the site has no state.
func locate(ctx context.Context, site credentials.Site, settings *queries.StateSettings) (bucket string, access awsauth.Access, err error) {
	bucket, region := env("BUCKET"), env("BUCKET_REGION")
	located := bucket != "" && region != ""
	switch {
	case located && env("AWS_PROFILE") != "" && hasAWSConfig():
		access = awsauth.Access{Region: region, Profile: env("AWS_PROFILE")}
	case located && env("VAULT_SECRET") != "":
		version, bad := strconv.Atoi(cmp.Or(env("VAULT_SECRET_VERSION"), "0"))
		if bad != nil {
			return "", access, fault.Permanentf("%sVAULT_SECRET_VERSION is not a number", envPrefix)
		}
		access, err = credentials.AWSFromSecret(ctx, site, env("VAULT_SECRET"), version, region)
	case located && env("BUCKET_ACCESS_KEY_ID") != "" && env("BUCKET_SECRET_ACCESS_KEY") != "":
		access = awsauth.Access{Region: region, KeyID: env("BUCKET_ACCESS_KEY_ID"), SecretKey: env("BUCKET_SECRET_ACCESS_KEY")}
	case bucket != "" && env("BUCKET_ACCOUNT") != "":
		access, err = credentials.AWSFromAccount(ctx, site, env("BUCKET_ACCOUNT"), region)
	case settings != nil && !isComplete(settings):
		err = fault.Permanentf("the settings file: it must have the provider s3, a bucket and credentials")
	case settings != nil:
		bucket = settings.Bucket
		access, err = credentials.AWSFromSecret(ctx, site, settings.Credentials.Path, queries.Value(settings.Credentials.Version), settings.Region)
	// To go on without a state would split the records over two places.
	case bucket != "":
		err = fmt.Errorf("%sBUCKET is set, but its region or credentials are not", envPrefix)
	}
	return bucket, access, err
}

func isComplete(settings *queries.StateSettings) bool {
	return settings.Provider == "s3" && settings.Bucket != "" && settings.Credentials != nil
}

func hasAWSConfig() bool {
	path := cmp.Or(os.Getenv("AWS_CONFIG_FILE"), "~/.aws/config")
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := os.UserHomeDir()
		path = filepath.Join(home, rest)
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
