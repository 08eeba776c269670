package dev.firepit.base.host;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

/** Which CPUs of one model can run each other's guests. */
class CpuFeaturesTest {
    private static final String SKYLAKE =
            CpuFeatures.describe("4", "fpu avx512f avx2 hle rtm rdrand rdseed xsaves pti");
    private static final String CASCADE_LAKE = CpuFeatures.describe("7", "fpu avx512f avx2 avx512_vnni md_clear");

    @Test
    void skylakeAndCascadeLakeDoNotPassForEachOther() {
        assertThat(CpuFeatures.missing(CASCADE_LAKE, SKYLAKE)).containsExactly("stepping-7", "avx512_vnni");
        assertThat(CpuFeatures.missing(SKYLAKE, CASCADE_LAKE)).containsExactly("stepping-4");
    }

    @Test
    void anUpdateOfTheKernelOrMicrocodeStrandsNoGuest() {
        String updated = CpuFeatures.describe("4", "avx2 fpu avx512f md_clear flush_l1d pku");

        assertThat(CpuFeatures.missing(SKYLAKE, updated)).isEmpty();
    }

    @Test
    void aSideThatRecordedNoFeaturesMatchesAny() {
        assertThat(CpuFeatures.missing(null, SKYLAKE)).isEmpty();
        assertThat(CpuFeatures.missing(SKYLAKE, null)).isEmpty();
    }

    @Test
    void thisHostHasASteppingAndInstructionSets() {
        assertThat(HostInfo.cpuFeatures()).matches("stepping-\\w+( \\w+)+").contains("sse4_2");
    }
}
