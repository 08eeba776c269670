package dev.firepit.build.jobs;

import static dev.firepit.base.catalog.TenantId.DEFAULT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.host.Ids;
import dev.firepit.vm.vmm.VmSize;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests the name, tags and size that a build is published with. */
class BuildTargetTest {
    private static final VmSize BASE_SIZE = new VmSize(2, 1024, 10_240);

    private static BuildTarget named(String name, String... tags) {
        return BuildTarget.of(DEFAULT, name, List.of(tags), null, null, null);
    }

    private static BuildTarget sized(@Nullable Integer cpus, @Nullable Integer diskMib) {
        return BuildTarget.of(DEFAULT, "app", List.of(), cpus, null, diskMib);
    }

    private static String[] tags(int count) {
        return IntStream.range(0, count).mapToObj(number -> "v" + number).toArray(String[]::new);
    }

    @Test
    void theDefaultTagIsUsedOnlyWhenNoOtherIsGiven() {
        assertThat(named("app").tags()).containsExactly("default");
        assertThat(named("app:v1").tags()).containsExactly("v1");
        assertThat(named("app", "v1", "v2").tags()).containsExactly("v1", "v2");
    }

    @Test
    void theNamesOwnTagComesFirstAndAllAreNormalized() {
        BuildTarget target = named(" App:V1 ", "Stable", "v1");
        assertThat(target.template()).isEqualTo("app");
        assertThat(target.tags()).containsExactly("v1", "stable");
    }

    @ParameterizedTest
    @CsvSource({
        "base,v1,comes with Firepit",
        "Code-Interpreter-V1:mine,v1,comes with Firepit",
        "team/app,v1,a name or a tag has up to 63",
        "app:,v1,a name or a tag has up to 63",
        "app,a:b,a name or a tag has up to 63"
    })
    void builtInAndMalformedNamesAreRefused(String name, String tag, String message) {
        assertThatThrownBy(() -> named(name, tag)).hasMessageContaining(message);
    }

    @Test
    void aTagMustNotLookLikeABuildsId() {
        String id = Ids.next();
        assertThatThrownBy(() -> named("app", id)).hasMessageContaining("has the form of a build's id");
        assertThatThrownBy(() -> named("app:" + id)).hasMessageContaining("has the form of a build's id");
    }

    @Test
    void theNumberOfTagsIsLimited() {
        assertThat(named("app", tags(32)).tags()).hasSize(32);
        assertThatThrownBy(() -> named("app", tags(33))).hasMessageContaining("at most 32");
    }

    @Test
    void aSizeThatIsLeftOutIsTheBases() {
        assertThat(sized(null, null).size(BASE_SIZE)).isEqualTo(BASE_SIZE);
        assertThat(sized(1, 20_480).size(BASE_SIZE)).isEqualTo(new VmSize(1, 1024, 20_480));
    }

    @Test
    void theVmThatDownloadsKeepsAtLeastItsBasesDisk() {
        assertThat(sized(1, 2048).sizeWithoutShrinking(BASE_SIZE)).isEqualTo(new VmSize(1, 1024, 10_240));
        assertThat(sized(1, 20_480).sizeWithoutShrinking(BASE_SIZE).diskMib()).isEqualTo(20_480);
    }

    @Test
    void aMinimumRaisesOnlyADiskSizeThatIsLeftOut() {
        assertThat(sized(null, null).withDiskOfAtLeast(20_480).size(BASE_SIZE).diskMib())
                .isEqualTo(20_480);
        assertThat(sized(null, null).withDiskOfAtLeast(4096).size(BASE_SIZE).diskMib())
                .isEqualTo(10_240);
        assertThat(sized(null, 12_288).withDiskOfAtLeast(20_480).size(BASE_SIZE).diskMib())
                .isEqualTo(12_288);
    }
}
