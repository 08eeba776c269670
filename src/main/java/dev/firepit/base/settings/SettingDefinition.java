package dev.firepit.base.settings;

import io.smallrye.config.ConfigMapping;
import io.smallrye.config.WithDefault;
import io.smallrye.config.WithName;
import io.smallrye.config.common.utils.StringUtil;
import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * One setting, as the method of its group declares it.
 *
 * @param key the name in a settings file, such as {@code firepit.data-dir}
 * @param type the method's type, or what it wraps if that is an {@code Optional}
 * @param defaultValue empty if the setting is optional
 */
record SettingDefinition(Class<?> group, String key, Class<?> type, int min, String defaultValue, String description) {
    /** Every group of settings, in the order of the reference. */
    static final List<Class<?>> GROUPS = List.of(
            FolderSettings.class,
            ServerSettings.class,
            BackgroundServerSettings.class,
            TlsSettings.class,
            ClientSettings.class,
            ImageSettings.class,
            VmSettings.class,
            FirecrackerSettings.class,
            PoolSettings.class,
            AdmissionSettings.class,
            MemorySettings.class,
            StoreSettings.class,
            VolumeSettings.class,
            TemplateSettings.class,
            LimitSettings.class,
            EgressSettings.class,
            FleetSettings.class,
            S3Settings.class,
            RetentionSettings.class,
            WebhookSettings.class,
            TelemetrySettings.class);

    /** The native build computes this list, so the binary needs no reflection for it. */
    static final List<SettingDefinition> ALL = GROUPS.stream()
            .flatMap(group -> Arrays.stream(group.getDeclaredMethods())
                    .filter(method -> method.isAnnotationPresent(Description.class))
                    .map(method -> of(group, method))
                    .sorted(Comparator.comparing(SettingDefinition::key)))
            .toList();

    private static SettingDefinition of(Class<?> group, Method method) {
        String name = Optional.ofNullable(method.getAnnotation(WithName.class))
                .map(WithName::value)
                .orElse(StringUtil.skewer(method.getName()));
        return new SettingDefinition(
                group,
                group.getAnnotation(ConfigMapping.class).prefix() + "." + name,
                method.getGenericReturnType() instanceof ParameterizedType optional
                        ? (Class<?>) optional.getActualTypeArguments()[0]
                        : method.getReturnType(),
                Optional.ofNullable(method.getAnnotation(AtLeast.class))
                        .map(AtLeast::value)
                        .orElse(0),
                Optional.ofNullable(method.getAnnotation(WithDefault.class))
                        .map(WithDefault::value)
                        .orElse(""),
                method.getAnnotation(Description.class).value());
    }

    static Optional<SettingDefinition> find(String key) {
        return ALL.stream().filter(setting -> setting.key.equals(key)).findFirst();
    }

    /** The name in the environment, such as {@code FIREPIT_DATA_DIR}. */
    String variable() {
        return key.replace('.', '_').replace('-', '_').toUpperCase(Locale.ROOT);
    }

    /**
     * Says what the value should be if it is wrong. SmallRye's converters are too lenient to decide that: they take any
     * unknown word for false, for example.
     */
    Optional<String> problemWith(String value) {
        if (type == int.class || type == OptionalInt.class || type == Duration.class) {
            return unless(isIntOfAtLeast(value, min), "a whole number of at least " + min);
        }
        if (type == double.class) {
            return unless(value.matches("\\d+(\\.\\d+)?") && Double.parseDouble(value) > 0, "a number above 0");
        }
        if (type == boolean.class) {
            return unless(value.matches("(?i)true|false"), "true or false");
        }
        return unless(type != Path.class || isPath(value), "a path in this locale's characters, or set LC_ALL=C.UTF-8");
    }

    private static Optional<String> unless(boolean valid, String wanted) {
        return valid ? Optional.empty() : Optional.of(wanted);
    }

    private static boolean isIntOfAtLeast(String value, int min) {
        try {
            return Integer.parseInt(value) >= min;
        } catch (NumberFormatException e) {
            return false;
        }
    }

    private static boolean isPath(String value) {
        try {
            var _ = Path.of(value);
            return true;
        } catch (InvalidPathException e) {
            return false;
        }
    }
}
