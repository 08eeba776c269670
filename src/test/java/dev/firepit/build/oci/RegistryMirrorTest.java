package dev.firepit.build.oci;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firepit.base.settings.Settings;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the parsing of the setting that names mirrors. */
class RegistryMirrorTest {
    private static List<RegistryMirror> parse(String text) {
        return RegistryMirror.allOf(
                Settings.from(Map.of("FIREPIT_CONFIG", "/dev/null", "FIREPIT_TEMPLATE_REGISTRY_MIRRORS", text)));
    }

    @Test
    void anEntryGivesTheOriginThePlaceAndTheLogin() {
        List<RegistryMirror> mirrors =
                parse(" Mirror.example.com/ ; b.example:5443 = http://me:a%3Bb+c:=@cache:5000/of/b;");

        var login = new ImageSource.Login("cache:5000", "me", "a;b+c:=");
        assertThat(mirrors)
                .containsExactly(
                        new RegistryMirror(ImageSource.Remote.HUB, "mirror.example.com", "", false, Optional.empty()),
                        new RegistryMirror("b.example:5443", "cache:5000", "of/b/", true, Optional.of(login)));
        assertThat(mirrors.getFirst().locate(ImageSource.Remote.parse("image", "python")))
                .isEqualTo(new ImageSource.Remote("mirror.example.com", "library/python:latest", false));
        assertThat(parse("")).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "https://me:hush@",
                "https://me:hush%@mirror.example.com",
                "me:hush@mirror.example.com",
                "https://me:hush@mirror.example.com/a/../b",
                "https://me:hush@mirror.example.com:99999",
                "https://me:hush@mirror..example.com",
                "https://me:hush@mirror",
                "http://me:hush@localhost:5000",
                "a.example.com, b.example.com"
            })
    void aBadEntryIsRefusedWithoutItsPassword(String entry) {
        assertThatThrownBy(() -> parse("fine.example.com;" + entry))
                .hasMessageContaining("entry 2 of FIREPIT_TEMPLATE_REGISTRY_MIRRORS")
                .hasMessageNotContaining("hush");
    }
}
