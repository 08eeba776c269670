package dev.firepit.build.jobs;

import static dev.firepit.base.catalog.TenantId.DEFAULT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.catalog.TenantId;
import dev.firepit.build.dockerfile.FileMode;
import dev.firepit.build.dockerfile.Mount;
import dev.firepit.sandbox.template.CommandDefaults;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Tests the step cache's keys. The pinned digests are in users' catalogs, so changing one empties their caches. */
class StepKeysTest {
    private static final List<String> MAKE = List.of("/bin/sh", "-c", "make");
    private static final CommandDefaults AS_APP =
            new CommandDefaults(Map.of("B", "2", "A", "1"), "app", false, "/src", false);

    private static String digest(String diskId, int diskMib, List<String> argv, CommandDefaults defaults) {
        return StepKeys.ofStep(DEFAULT, diskId, diskMib, StepKeys.commandIdentity(argv, defaults))
                .digest();
    }

    @Test
    void aCommandKeepsItsStoredDigest() {
        // The SHA-256 of ["disk",10240,["run",["/bin/sh","-c","make"],"app","/src",{"A":"1","B":"2"}]]
        assertThat(digest("disk", 10_240, MAKE, AS_APP))
                .isEqualTo("999f08ede3ef6411daa93c36d23593d09b3df3294cd92cab62dfd3e384f3efa5");
    }

    @Test
    void aCopyKeepsItsStoredDigest() {
        var part = new CopyInstruction.Part(new InlineFile("hello"), "EOF", PathFilter.ALL, false);
        var copy = new CopyInstruction(List.of(part), "/etc/", null, new FileMode("644"));
        // The SHA-256 of ["disk",10240,["copy",["EOF\nhello"],"/etc/","null","644",false]]
        assertThat(StepKeys.ofStep(DEFAULT, "disk", 10_240, copy.identity()).digest())
                .isEqualTo("b5ac8235d802e2fc7982789311a48e8ba34a374b4511f09c1328cebaea5044d4");
    }

    @Test
    void baseDisksKeepTheirStoredDigests() {
        // The SHA-256 of ["image",1,["sha256:a","sha256:b"]]
        assertThat(StepKeys.ofImage(DEFAULT, List.of("sha256:a", "sha256:b")).digest())
                .isEqualTo("a7460562bff36c80b9242e7b5173556f56c0190554c796864bcc8322d36048da");
        // The SHA-256 of ["built in","fingerprint"]
        assertThat(StepKeys.ofBuiltIn(DEFAULT, "fingerprint").digest())
                .isEqualTo("792309d1dbad4229ddb2d047df5a73eeb8adea4c908768828f5bbcfccf1d8b10");
    }

    @Test
    void everythingThatACommandCanSeeChangesItsKey() {
        assertThat(List.of(
                        digest("disk", 10_240, MAKE, AS_APP),
                        digest("other", 10_240, MAKE, AS_APP),
                        digest("disk", 20_480, MAKE, AS_APP),
                        digest("disk", 10_240, List.of("/bin/sh", "-c make"), AS_APP),
                        digest("disk", 10_240, MAKE, AS_APP.withUser("root")),
                        digest("disk", 10_240, MAKE, AS_APP.withWorkdir(null)),
                        digest("disk", 10_240, MAKE, AS_APP.withEnv(Map.of("A", "3")))))
                .doesNotHaveDuplicates();
    }

    @Test
    void eachHostStoresACacheMountUnderItsOwnKey() {
        var cache = StepKeys.ofCacheMount(DEFAULT, "pip", new Mount.Permissions(0, 0, 0755), "");
        var other = StepKeys.ofCacheMount(DEFAULT, "npm", new Mount.Permissions(0, 0, 0755), "");
        assertThat(List.of(StepKeys.onHost(cache, "a"), StepKeys.onHost(cache, "b"), StepKeys.onHost(other, "a")))
                .doesNotHaveDuplicates();
    }

    @Test
    void tenantsDoNotShareKeys() {
        List<String> layers = List.of("sha256:a");
        assertThat(StepKeys.ofImage(new TenantId("other"), layers)).isNotEqualTo(StepKeys.ofImage(DEFAULT, layers));
    }
}
