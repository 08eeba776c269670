package dev.firepit.app.doctor;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.firepit.app.server.HostChecks.Finding;
import dev.firepit.app.server.HostChecks.Level;
import dev.firepit.base.host.HostInfo;
import dev.firepit.base.host.ReleaseVersion;
import dev.firepit.base.host.StoredJson;
import dev.firepit.base.settings.Settings;
import dev.firepit.base.settings.ShareableSettings;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * What {@code doctor} found, in a form that an operator can attach to a bug. Every message is redacted as it is added,
 * so neither the text nor the JSON holds a secret.
 */
public final class DoctorReport {
    enum Result {
        OK,
        FAULT,
        SKIPPED
    }

    private record StepResult(String name, Result result, String text, Duration took) {}

    private final ShareableSettings settings;
    private final List<Finding> findings;
    private final List<StepResult> steps = new ArrayList<>();
    private final List<String> serverLog = new ArrayList<>();

    public DoctorReport(Settings settings, List<Finding> findings) {
        this.settings = new ShareableSettings(settings);
        this.findings = findings.stream()
                .map(finding -> new Finding(finding.level(), this.settings.redact(finding.text())))
                .toList();
    }

    /** One line of the doctor's output, such as a finding. */
    public static String line(Enum<?> level, String text) {
        return "%-8s %s".formatted(lowerCase(level), text);
    }

    void addStep(String name, Result result, String text, Duration took) {
        steps.add(new StepResult(name, result, settings.redact(text), took));
    }

    void addServerLog(List<String> lines) {
        lines.forEach(line -> serverLog.add(settings.redact(line)));
    }

    public boolean hasPassed() {
        return findings.stream().noneMatch(finding -> finding.level() == Level.FAULT)
                && steps.stream().allMatch(step -> step.result == Result.OK);
    }

    public String text() {
        var lines = new ArrayList<String>();
        lines.add("Firepit %s, %s build".formatted(ReleaseVersion.version(), ReleaseVersion.build()));
        lines.add("%s, Linux %s".formatted(operatingSystem(), System.getProperty("os.version")));
        lines.add("%s, %d CPUs, %d MiB of memory"
                .formatted(HostInfo.cpuName(), HostInfo.cpus(), HostInfo.totalMemoryMib()));
        addSection(
                lines,
                "Settings that differ from their defaults",
                settings.changed().entrySet().stream()
                        .map(setting -> setting.getKey() + "=" + setting.getValue())
                        .toList());
        addSection(
                lines,
                "The host",
                findings.stream()
                        .map(finding -> line(finding.level(), finding.text()))
                        .toList());
        addSection(
                lines,
                "Firepit, in a scratch folder",
                steps.stream().map(DoctorReport::describe).toList());
        addSection(lines, "The end of the scratch server's log", serverLog);
        lines.add("");
        lines.add(hasPassed() ? "This host passed." : "This host failed; see the lines that start with \"fault\".");
        return String.join("\n", lines);
    }

    public String json() {
        ObjectNode root = StoredJson.MAPPER.createObjectNode();
        root.put("passed", hasPassed()).put("version", ReleaseVersion.version()).put("build", ReleaseVersion.build());
        root.putObject("host")
                .put("system", operatingSystem())
                .put("kernel", System.getProperty("os.version"))
                .put("cpu", HostInfo.cpuName())
                .put("cpus", HostInfo.cpus())
                .put("memoryMib", HostInfo.totalMemoryMib());
        ObjectNode changed = root.putObject("settings");
        settings.changed().forEach(changed::put);
        ArrayNode checks = root.putArray("checks");
        findings.forEach(finding ->
                checks.addObject().put("result", lowerCase(finding.level())).put("text", finding.text()));
        ArrayNode results = root.putArray("steps");
        steps.forEach(step -> results.addObject()
                .put("name", step.name)
                .put("result", lowerCase(step.result))
                .put("text", step.text)
                .put("milliseconds", step.took.toMillis()));
        ArrayNode log = root.putArray("serverLog");
        serverLog.forEach(log::add);
        return root.toPrettyString();
    }

    private static void addSection(List<String> lines, String title, List<String> content) {
        if (!content.isEmpty()) {
            lines.addAll(List.of("", title + ":"));
            lines.addAll(content);
        }
    }

    private static String describe(StepResult step) {
        String took = step.result == Result.SKIPPED
                ? ""
                : String.format(Locale.ROOT, " (%.1f s)", step.took.toMillis() / 1000.0);
        return line(step.result, step.name + ": " + step.text + took);
    }

    private static String operatingSystem() {
        return HostInfo.read("/etc/os-release")
                .lines()
                .filter(line -> line.startsWith("PRETTY_NAME="))
                .map(line -> line.substring("PRETTY_NAME=".length()).replace("\"", ""))
                .findFirst()
                .orElse("an unknown system");
    }

    private static String lowerCase(Enum<?> value) {
        return value.name().toLowerCase(Locale.ROOT);
    }
}
