package dev.firepit.vm.image;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** Checks that the interpreter's recipe lists all of its source files. */
class ExtendedImageTest {
    @Test
    void theRecipeNamesEveryFileOfItsFolder() throws IOException {
        Path image = Path.of("image");
        try (var paths = Files.walk(image.resolve("interpreter"))) {
            assertThat(paths.filter(Files::isRegularFile)
                            .map(file -> image.relativize(file).toString())
                            .filter(name -> !name.endsWith(".pyc")))
                    .isNotEmpty()
                    .isSubsetOf(ExtendedImage.INTERPRETER.files());
        }
    }
}
