package dev.firepit.base.settings;

import static dev.firepit.base.error.ErrorCode.BAD_SETTING;

import dev.firepit.base.error.FirepitException;
import io.smallrye.config.PropertiesConfigSource;
import io.smallrye.config.SmallRyeConfigBuilder;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * All settings, in typed groups. A group is checked and mapped when it is first asked for, so that a mistake in a
 * setting of the server doesn't break the commands that never read it. Methods that take a setting's name take it
 * without the prefix {@code firepit.}.
 */
public final class Settings {
    private static final int CONVERTER_PRIORITY = 200;

    private final Map<String, String> values;
    private final Map<Class<?>, Object> groups = new ConcurrentHashMap<>();

    private Settings(Map<String, String> values) {
        this.values = values;
        for (var setting : SettingDefinition.ALL) {
            values.merge(
                    setting.key(), setting.defaultValue(), (given, fallback) -> given.isEmpty() ? fallback : given);
        }
    }

    public static Settings load() {
        return from(System.getenv());
    }

    public static Settings from(Map<String, String> environment) {
        return new Settings(SettingSources.read(environment));
    }

    public FolderSettings folders() {
        return group(FolderSettings.class);
    }

    public ServerSettings server() {
        return group(ServerSettings.class);
    }

    public BackgroundServerSettings background() {
        return group(BackgroundServerSettings.class);
    }

    public TlsSettings tls() {
        return group(TlsSettings.class);
    }

    public ClientSettings client() {
        return group(ClientSettings.class);
    }

    public ImageSettings image() {
        return group(ImageSettings.class);
    }

    public VmSettings vm() {
        return group(VmSettings.class);
    }

    public FirecrackerSettings firecracker() {
        return group(FirecrackerSettings.class);
    }

    public PoolSettings pool() {
        return group(PoolSettings.class);
    }

    public AdmissionSettings admission() {
        return group(AdmissionSettings.class);
    }

    public MemorySettings memory() {
        return group(MemorySettings.class);
    }

    public StoreSettings store() {
        return group(StoreSettings.class);
    }

    public VolumeSettings volumes() {
        return group(VolumeSettings.class);
    }

    public TemplateSettings template() {
        return group(TemplateSettings.class);
    }

    public LimitSettings limits() {
        return group(LimitSettings.class);
    }

    public EgressSettings egress() {
        return group(EgressSettings.class);
    }

    public FleetSettings fleet() {
        return group(FleetSettings.class);
    }

    public S3Settings s3() {
        return group(S3Settings.class);
    }

    public RetentionSettings retention() {
        return group(RetentionSettings.class);
    }

    public WebhookSettings webhooks() {
        return group(WebhookSettings.class);
    }

    public TelemetrySettings telemetry() {
        return group(TelemetrySettings.class);
    }

    /** Checks every setting up front, because a wrong one would otherwise be found only when it is used. */
    public void checkAll() {
        SettingDefinition.ALL.forEach(this::check);
    }

    /** Returns a copy with one setting changed. An empty value puts the setting back to its default. */
    public Settings with(String name, String value) {
        var changed = new HashMap<>(values);
        changed.put(definition(name).key(), value);
        return new Settings(changed);
    }

    /** Returns the line of a settings file that gives a setting its present value, from whatever folder it is read. */
    public String asLine(String name) {
        SettingDefinition setting = definition(name);
        String value = text(setting);
        return "%s=\"%s\"\n"
                .formatted(setting.key(), setting.type() == Path.class && !value.isEmpty() ? toPath(value) : value);
    }

    /** Returns the error for a setting whose value is wrong. */
    public FirepitException refuse(String name, String wanted) {
        return refuse(definition(name), wanted);
    }

    private FirepitException refuse(SettingDefinition setting, String wanted) {
        String value = text(setting);
        // These mark a URL's credentials and its query, and a key that was pasted in place of its file's name.
        boolean maybeSecret = Stream.of("@", "?", "-----BEGIN").anyMatch(value::contains);
        String shown = maybeSecret ? "wrong, and isn't shown because it may hold a secret" : "'" + value + "'";
        return new FirepitException(
                BAD_SETTING, "%s (%s) is %s; set it to %s".formatted(setting.variable(), setting.key(), shown, wanted));
    }

    private <T> T group(Class<T> type) {
        return type.cast(groups.computeIfAbsent(type, this::map));
    }

    private Object map(Class<?> type) {
        SettingDefinition.ALL.stream()
                .filter(setting -> setting.group() == type)
                .forEach(this::check);
        return new SmallRyeConfigBuilder()
                .withSources(new PropertiesConfigSource(values, "settings"))
                .withConverter(Path.class, CONVERTER_PRIORITY, text -> text.isEmpty() ? null : toPath(text))
                .withConverter(Duration.class, CONVERTER_PRIORITY, text -> Duration.ofSeconds(Integer.parseInt(text)))
                // The values include the other groups' keys, and a file's unknown keys were refused when it was read.
                .withValidateUnknown(false)
                .withMapping(type)
                .build()
                .getConfigMapping(type);
    }

    private void check(SettingDefinition setting) {
        if (!text(setting).isEmpty()) {
            setting.problemWith(text(setting)).ifPresent(wanted -> {
                throw refuse(setting, wanted);
            });
        }
    }

    String text(SettingDefinition setting) {
        return values.getOrDefault(setting.key(), "");
    }

    private static Path toPath(String text) {
        return Path.of(text).toAbsolutePath().normalize();
    }

    private static SettingDefinition definition(String name) {
        return SettingDefinition.find("firepit." + name)
                .orElseThrow(() -> new IllegalArgumentException("there is no setting " + name));
    }
}
