package dev.firepit.egress.secret;

import static dev.firepit.egress.secret.AwsSignerTarget.request;
import static dev.firepit.egress.secret.AwsSignerTarget.sign;
import static dev.firepit.egress.secret.AwsSignerTarget.signatureFor;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.netty.handler.codec.http.HttpRequest;
import org.junit.jupiter.api.Test;

/** The expected signatures are those that botocore 1.45 gives for the same requests. */
class AwsSignerTest {
    private static HttpRequest signed(String service, String method, String target, String sessionToken)
            throws AwsSigner.UnsignableException {
        HttpRequest request = request(method, target, signatureFor(service));
        request.headers()
                .set("Content-Type", "application/json")
                .set("X-Amz-Target", "a   b")
                .set("X-Amz-Date", "20200101T000000Z")
                .set("X-Amz-Security-Token", "dummy")
                .set("X-Unsigned", "kept");
        sign(request, sessionToken);
        return request;
    }

    @Test
    void otherServicesSignANormalizedPathThatIsEncodedTwice() throws Exception {
        String target = "/functions/arn%3Aaws%3Af/./invocations?Qualifier=%24LATEST&b=&a=x%20y";
        HttpRequest request = signed("lambda", "POST", target, null);
        assertThat(request.headers().get("Authorization"))
                .endsWith("Signature=2f209222f388fa3d13cbb715fd36c24ed9981df22907191b29941d32df35c310");
        assertThat(request.headers().contains("X-Amz-Security-Token")).isFalse();
        assertThat(request.uri()).isEqualTo(target);
    }

    @Test
    void s3SignsThePathAsItIsWithTheSessionToken() throws Exception {
        HttpRequest request = signed("s3", "GET", "/b//a%20b%2Bc/../k?versionId=1", "session/token+1");
        assertThat(request.headers().get("Authorization"))
                .endsWith("Signature=90152562ddd385a9e2160a1d060526764316627723eef0a7b0d4b5af21066662");
        assertThat(request.headers().getAll("X-Amz-Security-Token")).containsExactly("session/token+1");
    }

    @Test
    void aCallForCredentialsIsRefusedEvenUnderTheNameOfS3() {
        assertThatThrownBy(() -> signed("sts", "POST", "/", null)).hasMessageContaining("not for sts");
        assertThatThrownBy(() -> signed("s3", "POST", "/", null)).hasMessageContaining("STS or IAM");
        assertThatThrownBy(() -> signed("s3", "GET", "/?%41ction=AssumeRole", null))
                .hasMessageContaining("STS or IAM");
    }
}
