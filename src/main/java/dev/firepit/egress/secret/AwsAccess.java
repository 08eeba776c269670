package dev.firepit.egress.secret;

import static dev.firepit.base.error.FirepitException.invalid;

import io.quarkus.runtime.annotations.RegisterForReflection;
import java.util.List;
import java.util.Set;

/**
 * The public settings of an AWS access key.
 *
 * @param services the signing names of the services whose requests the gateway signs
 * @param allowCredentialServices whether {@code services} may name STS and IAM
 */
@RegisterForReflection
public record AwsAccess(String accessKeyId, List<String> services, boolean allowCredentialServices) {
    /** These give their caller real credentials, which the guest could then keep. */
    private static final Set<String> CREDENTIAL_SERVICES = Set.of("sts", "iam");

    static final String NAME = "[A-Za-z0-9._-]{1,64}";

    private static final int MAX_SERVICES = 100;

    public AwsAccess {
        accessKeyId = accessKeyId.strip();
        if (!accessKeyId.matches("[A-Za-z0-9._+=@:-]{1,128}")) {
            throw invalid("aws.accessKeyId", "must be an access key's id, such as one that begins with AKIA");
        }
        if (services.isEmpty()
                || services.size() > MAX_SERVICES
                || !services.stream().allMatch(name -> name.matches("[a-z0-9._-]{1,64}"))) {
            throw invalid(
                    "aws.services",
                    "must give the signing names of 1 to %d services in lower case, such as s3 or dynamodb"
                            .formatted(MAX_SERVICES));
        }
        if (!allowCredentialServices && services.stream().anyMatch(CREDENTIAL_SERVICES::contains)) {
            throw invalid(
                    "aws.services",
                    "sts and iam can hand real credentials to the guest; leave them out, or set allowCredentialServices");
        }
    }
}
