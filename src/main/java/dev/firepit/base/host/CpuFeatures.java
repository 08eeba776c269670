package dev.firepit.base.host;

import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Describes what a running guest relies on in its CPU beyond the model: the stepping, and the instruction sets. The
 * description is a list of words with spaces between them, and a host can run a guest if it has all of the guest's
 * words.
 */
public final class CpuFeatures {
    /**
     * Only these flags count. The others in {@code /proc/cpuinfo} describe mitigations and the host's kernel, and come
     * and go with its updates, which must not strand a suspended sandbox. TSX is left out because such updates turn it
     * off, and its instructions then abort instead of faulting. So are rdrand, rdseed and xsaves, which updates have
     * hidden on some CPUs because of errata, while the instructions go on working.
     */
    private static final Set<String> INSTRUCTION_SETS = Set.copyOf(words("""
            3dnowprefetch abm adx aes amx_bf16 amx_fp16 amx_int8 amx_tile avx avx2 avx512_bf16 avx512_bitalg \
            avx512_fp16 avx512_vbmi2 avx512_vnni avx512_vp2intersect avx512_vpopcntdq avx512bw avx512cd avx512dq \
            avx512f avx512ifma avx512vbmi avx512vl avx_vnni bmi1 bmi2 cldemote clflushopt clwb clzero cx16 f16c \
            fma fsgsbase gfni movbe movdir64b movdiri pclmulqdq pku pni popcnt rdpid rdtscp \
            serialize sha_ni sse4_1 sse4_2 sse4a ssse3 vaes vpclmulqdq xsave xsavec xsaveopt"""));

    private CpuFeatures() {}

    /** Takes the fields of those names in {@code /proc/cpuinfo}. */
    static String describe(String stepping, String flags) {
        return Stream.concat(
                        Stream.of("stepping-" + stepping),
                        words(flags).stream().filter(INSTRUCTION_SETS::contains).sorted())
                .collect(Collectors.joining(" "));
    }

    /**
     * Returns the needed features that aren't offered. Snapshots and hosts from before features were recorded have no
     * description, and are judged by the CPU's model alone.
     */
    public static List<String> missing(@Nullable String needed, @Nullable String offered) {
        if (needed == null || offered == null) {
            return List.of();
        }
        List<String> present = words(offered);
        return words(needed).stream().filter(word -> !present.contains(word)).toList();
    }

    private static List<String> words(String text) {
        return List.of(text.split(" ", -1));
    }
}
