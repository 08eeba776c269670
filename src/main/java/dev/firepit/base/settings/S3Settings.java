package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithName;
import java.util.Optional;

/** Where a fleet's bucket is, and the credentials for it. */
@Description("A fleet's bucket")
@ConfigMapping(prefix = "firepit")
public interface S3Settings {
    @Description("The S3 bucket of a fleet, as `https://ENDPOINT/BUCKET[/PREFIX]`.")
    @WithName("s3-url")
    Optional<String> url();

    @Description("The bucket's region. If unset, it comes from `AWS_REGION` or the endpoint's name, or else is"
            + " `us-east-1`.")
    @WithName("s3.region")
    Optional<String> region();

    @Description("Where the bucket's [credentials](fleet.md#the-buckets-credentials) come from: `keys`,"
            + " `instance-role`, `container` or `process`. If unset, it is the source that is set up, or else the"
            + " instance's role for a bucket in AWS.")
    @WithName("s3.credentials")
    Optional<String> credentials();

    @Description("A shell command that prints credentials for the bucket, in the format of AWS's"
            + " `credential_process`. It runs again before they expire.")
    @WithName("s3.credential-process")
    Optional<String> credentialProcess();

    @Description("The access key id for the bucket. If unset, the credential `s3-access-key-id` is used, or else"
            + " `AWS_ACCESS_KEY_ID`.")
    @WithName("s3.access-key-id")
    Optional<String> accessKeyId();

    @Description("The secret access key for the bucket. If unset, the credential `s3-secret-access-key` is used, or"
            + " else `AWS_SECRET_ACCESS_KEY`.")
    @WithName("s3.secret-access-key")
    Optional<String> secretAccessKey();
}
