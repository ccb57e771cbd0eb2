package qupath.ext.cervipath.bridge;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FingerprintTest {
    private static final String SCRIPT = """
            import pathlib, sys
            from cervipath.support.fingerprints import sample_of
            for name in sys.argv[1:]: print(sample_of(pathlib.Path(name)))
            """;

    @Test
    void agreesWithTheEngine(@TempDir Path folder) throws IOException {
        var command = new ArrayList<>(List.of(Biopsy.python().toString(), "-I", "-c", SCRIPT));
        var expected = new ArrayList<String>();
        for (int size : new int[] {0, 1, 4096, 4097, 30_000, 1_000_003}) {
            var content = new byte[size];
            new Random(size).nextBytes(content);
            var file = folder.resolve(size + ".tif");
            Disk.write(file, content);
            command.add(file.toString());
            expected.add(Fingerprint.of(List.of(file.toFile())));
        }
        var output = new ProcessBuilder(command).redirectErrorStream(true).start().getInputStream().readAllBytes();
        assertEquals(expected, new String(output, UTF_8).lines().toList());
    }
}
