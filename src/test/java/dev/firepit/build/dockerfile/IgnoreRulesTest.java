package dev.firepit.build.dockerfile;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests which paths a {@code .dockerignore} leaves out of a build context. */
class IgnoreRulesTest {
    @ParameterizedTest
    @CsvSource({
        "*.md,a.md,true",
        "*.md,docs/a.md,false",
        "**/*.md,a.md,true",
        "**/*.md,x/y/a.md,true",
        "/build/,build/x/y,true",
        "*/tmp?,a/tmp1/x,true",
        "a/**/z,a/z,true",
        "a/**,a,false",
        "[a-c]x,bx,true",
        "[^a-c]x,bx,false",
        "*;!keep,keep/x,false",
        "!keep;*,keep,true",
        "#x,#x,false"
    })
    void ignoresAsDockerDoes(String rules, String path, boolean ignored) {
        assertThat(new IgnoreRules(rules.replace(';', '\n')).ignores(path)).isEqualTo(ignored);
    }

    @Test
    void aFileThatWasSavedOnWindowsIsRead() {
        var rules = new IgnoreRules("\ufeff*.log\r\n\r\n  ! keep.log \r\n");
        assertThat(rules.ignores("build.log")).isTrue();
        assertThat(rules.ignores("keep.log")).isFalse();
    }

    @ParameterizedTest
    @CsvSource({"vendor,false", "vendor;!other/keep,false", "vendor;!vendor/a/keep,true", "vendor;!**/keep,true"})
    void anIgnoredFolderIsSearchedOnlyIfAnExceptionCouldMatchInside(String rules, boolean searched) {
        assertThat(new IgnoreRules(rules.replace(';', '\n')).mayReincludeFrom("vendor"))
                .isEqualTo(searched);
    }
}
