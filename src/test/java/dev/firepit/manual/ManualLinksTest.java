package dev.firepit.manual;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Checks that every relative link in the manual leads to a file that exists, and every anchor to a heading. */
class ManualLinksTest {
    private static final Pattern FENCED_BLOCK = Pattern.compile("(?ms)^ *```.*?^ *```$");
    private static final Pattern CODE_SPAN = Pattern.compile("`[^`\\n]*`");
    private static final Pattern LINK_TARGET = Pattern.compile("]\\(([^)\\s]+)[^)]*\\)");
    private static final Pattern URL_SCHEME = Pattern.compile("[a-z]+:");
    private static final Pattern HEADING = Pattern.compile("(?m)^#{1,6} +(.+)$");

    @Test
    void everyRelativeLinkAndAnchorResolves() throws IOException {
        var pages = new ArrayList<>(List.of(Path.of("README.md"), Path.of("CONTRIBUTING.md")));
        try (Stream<Path> files = Files.walk(Path.of("docs"))) {
            files.filter(ManualLinksTest::isMarkdown).sorted().forEach(pages::add);
        }
        var broken = new ArrayList<String>();
        for (Path page : pages) {
            brokenLinks(page).forEach(link -> broken.add(page + ": " + link));
        }
        assertThat(pages).hasSizeGreaterThan(2);
        assertThat(broken).isEmpty();
    }

    @Test
    void missingFilesAndHeadingsAreFound(@TempDir Path folder) throws IOException {
        Files.writeString(folder.resolve("other.md"), "# What `run` can't do\n## Twice\n## Twice\n```\n# Code\n```\n");
        Path page = Files.writeString(folder.resolve("page.md"), """
                # Top
                [a](#top) [b](other.md#what-run-cant-do) [c](other.md#twice-1) [d](https://example.com) `[e](code)`
                [f](#bottom) ![g](gone.png) [`h`](other.md#code) [i
                j](other.md#twice-2)
                """);
        assertThat(brokenLinks(page)).containsExactly("#bottom", "gone.png", "other.md#code", "other.md#twice-2");
    }

    private static List<String> brokenLinks(Path page) throws IOException {
        String prose = CODE_SPAN.matcher(withoutFencedBlocks(page)).replaceAll("");
        var broken = new ArrayList<String>();
        for (var link : LINK_TARGET.matcher(prose).results().toList()) {
            String target = link.group(1);
            if (!URL_SCHEME.matcher(target).lookingAt() && !resolves(page, target)) {
                broken.add(target);
            }
        }
        return broken;
    }

    private static boolean resolves(Path page, String target) throws IOException {
        String[] parts = target.split("#", 2);
        Path file = parts[0].isEmpty() ? page : page.resolveSibling(parts[0]);
        return Files.exists(file)
                && (parts.length == 1 || (isMarkdown(file) && anchors(file).contains(parts[1])));
    }

    /** The anchors that GitHub gives a page's headings. It numbers those that would repeat. */
    private static Set<String> anchors(Path page) throws IOException {
        var anchors = new HashSet<String>();
        for (var heading : HEADING.matcher(withoutFencedBlocks(page)).results().toList()) {
            String slug = LINK_TARGET
                    .matcher(heading.group(1).strip())
                    .replaceAll("")
                    .toLowerCase(Locale.ROOT)
                    .replaceAll("[^\\p{L}\\p{N}_ -]", "")
                    .replace(' ', '-');
            String anchor = slug;
            for (int repeat = 1; !anchors.add(anchor); repeat++) {
                anchor = slug + "-" + repeat;
            }
        }
        return anchors;
    }

    private static String withoutFencedBlocks(Path page) throws IOException {
        return FENCED_BLOCK.matcher(Files.readString(page)).replaceAll("");
    }

    private static boolean isMarkdown(Path file) {
        return file.toString().endsWith(".md");
    }
}
