package dev.firepit.build.oci;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the parsing of image references. */
class ImageSourceTest {
    @ParameterizedTest
    @CsvSource({
        "python,docker.io/library/python:latest",
        "index.docker.io/team/app:1,docker.io/team/app:1",
        "team/app,docker.io/team/app:latest",
        "https://A.test:5000/app:V1,a.test:5000/app:V1"
    })
    void readsAReferenceAsDockerDoes(String typed, String name) {
        assertThat(ImageSource.Remote.parse("image", typed).name()).isEqualTo(name);
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "--help", "Python", "a b", "dir:/etc", "oci-archive:/etc/passwd", "app@sha256:12"})
    void refusesAMalformedReference(String typed) {
        assertThatThrownBy(() -> ImageSource.Remote.parse("image", typed)).hasMessageContaining("names no image");
    }
}
