package dev.firepit.app.cli.template;

import static java.util.Objects.requireNonNull;

import dev.firepit.app.cli.copy.TarSink;
import dev.firepit.app.cli.terminal.LocalFileError;
import dev.firepit.app.cli.terminal.Printer;
import dev.firepit.app.client.ApiReply;
import dev.firepit.base.error.FirepitException;
import dev.firepit.build.dockerfile.BuildPlan;
import dev.firepit.build.dockerfile.Dockerfile;
import dev.firepit.build.jobs.DockerfileCheck;
import dev.firepit.http.api.template.DockerfileReport;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A Dockerfile on this machine, checked as far as it can be without a server, and the folder that it copies from. */
record LocalDockerfile(String text, BuildPlan plan, Optional<BuildContext> context) {
    /** At least one of the folder and the file must be given. */
    static LocalDockerfile read(
            @Nullable Path folder, @Nullable Path file, Map<String, String> args, @Nullable String target)
            throws IOException {
        Path dockerfile = file != null ? file : requireNonNull(folder).resolve("Dockerfile");
        Optional<BuildContext> context =
                folder == null ? Optional.empty() : Optional.of(new BuildContext(folder, dockerfile));
        String text = BuildContext.readText(dockerfile);
        return new LocalDockerfile(text, DockerfileCheck.plan(Dockerfile.parse(text), args, target), context);
    }

    boolean usesContext() {
        return DockerfileCheck.usesContext(plan);
    }

    /** Whether a base might turn out to need the context, for an ONBUILD that copies files. */
    boolean mayUseContext() {
        return context.isPresent()
                && (!plan.bases().stream().allMatch(DockerfileCheck::isPlain)
                        || !plan.steps().allMatch(BuildPlan.Step::isCertain));
    }

    BuildContext requireContext() {
        return context.orElseThrow(
                () -> FirepitException.invalid("DIR", "the Dockerfile copies files; name their folder, such as ."));
    }

    /** Checks that the context has what the steps copy, and prints what a build would need. */
    void check(boolean json) throws IOException {
        if (usesContext() && context.isPresent()) {
            requireSources(context.get());
        }
        DockerfileReport report = DockerfileReport.of(plan);
        if (json) {
            Printer.line(ApiReply.local(report).prettyJson());
            return;
        }
        Printer.line("ok: %d %s, from %s"
                .formatted(
                        report.stages(),
                        report.stages() == 1 ? "stage" : "stages",
                        Printer.escapeControls(String.join(", ", report.bases()))));
        report.buildSecrets()
                .forEach(secret -> Printer.line("%s the build secret %s"
                        .formatted(secret.required() ? "needs" : "can use", Printer.escapeControls(secret.id()))));
        if (report.usesContext() && context.isEmpty()) {
            Printer.line("not checked: the files that it copies, since no folder was named");
        }
        if (!report.uncheckedLines().isEmpty()) {
            Printer.line("not checked: line %s, where only the base could set a variable"
                    .formatted(report.uncheckedLines().stream()
                            .map(String::valueOf)
                            .collect(Collectors.joining(", "))));
        }
    }

    /** Uses the server's own rules, on a tar that has the names of the files but not their content. */
    private void requireSources(BuildContext files) throws IOException {
        Path names = Files.createTempFile("firepit-context", ".tar");
        try {
            TarSink.stream(sink -> files.sendTo((item, _) -> sink.accept(item, InputStream.nullInputStream())), tar -> {
                try {
                    return Files.copy(tar, names, StandardCopyOption.REPLACE_EXISTING);
                } catch (IOException e) {
                    throw LocalFileError.couldNot("list the build's files", e);
                }
            });
            DockerfileCheck.requireSources(plan, names);
        } finally {
            Files.deleteIfExists(names);
        }
    }
}
