package dev.firepit.fleet.storage;

import com.oracle.svm.core.annotate.Substitute;
import com.oracle.svm.core.annotate.TargetClass;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.checksums.SdkChecksum;
import software.amazon.awssdk.checksums.spi.ChecksumAlgorithm;
import software.amazon.awssdk.http.auth.aws.signer.AwsV4aHttpSigner;

/**
 * Removes the AWS SDK's references to its optional C runtime, because the native build refuses code that names a
 * missing class. The SDK needs that runtime only for checksums and signatures that Firepit never uses.
 */
@SuppressWarnings("DoNotCallSuggester")
final class AwsCrtSubstitutions {
    private AwsCrtSubstitutions() {}

    static UnsupportedOperationException absent() {
        return new UnsupportedOperationException("Firepit is built without the AWS Common Runtime");
    }

    @TargetClass(className = "software.amazon.awssdk.checksums.internal.ChecksumProvider")
    static final class Checksums {
        private Checksums() {}

        /** Returning null makes the SDK fall back to its Java implementation. */
        @Substitute
        static @Nullable SdkChecksum createCrtCrc32C() {
            return null;
        }

        @Substitute
        static SdkChecksum crc64NvmeCrtImplementation() {
            throw absent();
        }

        @Substitute
        static SdkChecksum crtXxHash(ChecksumAlgorithm algorithm) {
            throw absent();
        }
    }

    @TargetClass(AwsV4aHttpSigner.class)
    interface Signer {
        @Substitute
        static AwsV4aHttpSigner create() {
            throw absent();
        }
    }
}
