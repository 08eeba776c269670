package dev.firepit.fleet.storage;

import com.oracle.svm.core.annotate.Substitute;
import com.oracle.svm.core.annotate.TargetClass;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.checksums.SdkChecksum;
import software.amazon.awssdk.checksums.spi.ChecksumAlgorithm;
import software.amazon.awssdk.http.auth.aws.signer.AwsV4aHttpSigner;

/**
 * For the native build, which refuses code that names a missing class. The SDK names those of its optional C runtime, for
 * checksums and signatures that Firepit never asks for.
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

        /** The SDK then uses one in Java. */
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
