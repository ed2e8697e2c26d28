package integrations

import "qfleet/integrations/internal/shared/s3state"

// StateInEnvironment reports whether the process's environment names the S3 bucket
// of qontract-reconcile's records. Steps then behave differently, so it belongs in Env.Setup.
func StateInEnvironment() bool { return s3state.Named(nil) }
