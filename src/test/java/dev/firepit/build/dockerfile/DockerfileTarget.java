package dev.firepit.build.dockerfile;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firepit.base.error.FirepitException;
import dev.firepit.fuzz.FuzzTarget;
import dev.firepit.fuzz.SeededRandom;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A Dockerfile, with its words expanded as a build would. */
public final class DockerfileTarget implements FuzzTarget {
    private static final Map<String, String> VARIABLES = Map.of("A", "value", "EMPTY", "");

    @Override
    public Sample sample(SeededRandom random) {
        var text = new StringBuilder(random.pick("", "\ufeff", "# syntax=x\n", "# escape=\\\n"));
        text.append(random.pick("FROM base\n", "from --platform=x base AS one\n"));
        List<?> steps = random.listOf(1, 4, () -> anyStep(text, random));
        return new Sample(
                text.toString().replace("\n", random.pick("\n", "\r\n")).getBytes(UTF_8), steps);
    }

    private static List<String> anyStep(StringBuilder text, SeededRandom random) {
        String gap = random.pick(" ", " \t", " \\\n ", " \\ \n# why\n\n");
        String word = random.word();
        String value = random.text();
        String quoted = random.pick("'" + value + "'", '"' + value.replaceAll("[\"$\\\\]", "\\\\$0") + '"');
        return switch (random.below(5)) {
            case 0 -> {
                text.append("ENV").append(gap).append(word + "=" + quoted + "\n");
                yield List.of("ENV", word, value);
            }
            case 1 -> {
                text.append("arg").append(gap).append(word + "=${EMPTY:-" + quoted + "${A:+$A}}\n");
                yield List.of("ARG", word, value + "value");
            }
            case 2 -> {
                text.append("COPY --chown=1").append(gap).append(quoted + gap + "/${A}\n");
                yield List.of("COPY", value, "/value");
            }
            case 3 -> {
                text.append("RUN --mount=type=cache,target=/c").append(gap);
                text.append("cat <<-EOF\n\t" + word + " $A\n\tEOF\n");
                yield List.of("RUN", word + " value\n");
            }
            default -> {
                text.append("SHELL").append(gap).append("[\"" + word + "\", \"-c\"]\n");
                yield List.of("SHELL", word, "-c");
            }
        };
    }

    @Override
    public List<?> read(InputStream in) throws IOException {
        Dockerfile file = Dockerfile.parse(new String(in.readAllBytes(), UTF_8));
        file.preamble().forEach(file::pairs);
        try {
            BuildPlan.of(file, VARIABLES, null, (_, _, _) -> Optional.of(BuildPlan.BaseConfig.EMPTY));
        } catch (FirepitException e) {
            // A file that parses may still be refused, as for its platform. Anything else that is thrown is a fault.
        }
        return file.stages().stream()
                .flatMap(stage -> stage.instructions().stream())
                .map(step -> expand(file, step))
                .toList();
    }

    private static List<String> expand(Dockerfile file, Instruction step) {
        assertThat(step.summary()).hasSizeLessThanOrEqualTo(201).doesNotContain("\n");
        var words = new WordExpander(file.escape(), VARIABLES);
        var parts = new ArrayList<>(List.of(step.keyword()));
        switch (step.keyword()) {
            case "ENV", "ARG" ->
                file.pairs(step).forEach(pair -> {
                    parts.add(words.expand(pair.getKey()));
                    pair.getValue().map(words::expand).ifPresent(parts::add);
                });
            case "COPY", "ADD" -> file.paths(step).forEach(path -> parts.add(words.expand(path)));
            case "USER", "WORKDIR" -> parts.add(Glob.resolve("/", words.expand(step.arguments())));
            default -> step.array().ifPresent(parts::addAll);
        }
        step.documents().forEach(document -> parts.add(words.expandBody(document.body())));
        return parts;
    }

    @Override
    public List<String> dictionary() {
        return List.of(
                "\nFROM a AS ",
                "\nWORKDIR ",
                "\nADD ",
                "\nLABEL ",
                "# escape=`\n",
                " --link",
                " --",
                "type=cache,",
                " --mount=target=/a,",
                " --chmod=u+",
                " https://a/b.git?ref=",
                "\nONBUILD ",
                "${A##*",
                "${A//",
                " <<A",
                "\nA",
                "${A:-",
                "${A:?",
                "}",
                "$A",
                "\\\n",
                "[",
                "\"",
                "'",
                " ",
                "../",
                "\u2028");
    }
}
