package qupath.ext.cervipath.bridge;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.SimpleFileServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class SetUpTest {

    @TempDir
    Path folder;

    private final PrivateEnvironment environment =
            new PrivateEnvironment("cervipath-0-py3-none-any.whl", new byte[] {1});

    @Test
    void aFailedSetUpLeavesNothing() {
        // Python takes uv's arguments for a script that does not exist.
        var error = assertThrows(
                CervipathException.class,
                () -> environment.setUp((scratch, progress) -> Biopsy.python(), Progress.NONE));
        assertTrue(
                error.getMessage().contains("Setting up Python")
                        && error.getMessage().contains("can't open file"),
                error.getMessage());
        assertFalse(Files.exists(environment.folder()));
    }

    @Test
    void whatACrashLeftIsNotUsedAndACancelledSetUpClearsIt() {
        Disk.write(environment.folder().resolve("env/bin/python"), new byte[0]);
        assertEquals(Optional.empty(), environment.python());
        assertThrows(
                CancellationException.class,
                () -> environment.setUp(
                        (scratch, progress) -> {
                            throw new CancellationException();
                        },
                        Progress.NONE));
        assertFalse(Files.exists(environment.folder()));
    }

    @Test
    void aLocationMayBeTheInterpreterOrAFolderAndMayBeQuoted() {
        var python = folder.resolve(
                Places.WINDOWS ? "off line/cervipath-engine/python.exe" : "off line/cervipath-engine/bin/python3");
        Disk.write(python, new byte[0]);
        for (var location : List.of(python, folder.resolve("off line"), folder.resolve("off line/cervipath-engine"))) {
            assertEquals(python, Python.at(" \"" + location + "\" "));
        }
        assertTrue(assertThrows(CervipathException.class, () -> Python.at(folder.toString()))
                .getMessage()
                .contains("no Python at"));
    }

    @Test
    @DisabledOnOs(value = OS.WINDOWS, disabledReason = "the release that it makes is a tar file")
    void uvIsUnpackedOnlyIfItsChecksumMatches() throws IOException {
        var name = Uv.archiveName();
        var inside = name.replace(".tar.gz", "");
        Disk.write(folder.resolve(inside + "/uv"), "the program".getBytes(UTF_8));
        Command.run(
                "tar",
                List.of("tar", "-czf", folder.resolve(name).toString(), "-C", folder.toString(), inside),
                Map.of(),
                Progress.NONE);
        var server = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
        server.createContext("/", SimpleFileServer.createFileHandler(folder));
        server.start();
        try {
            var release = "http://127.0.0.1:" + server.getAddress().getPort();
            Disk.write(folder.resolve(name + ".sha256"), ("0".repeat(64) + "  " + name).getBytes(UTF_8));
            var error = assertThrows(
                    CervipathException.class, () -> Uv.download(release, folder.resolve("bad"), Progress.NONE));
            assertTrue(error.getMessage().contains("not what was published"), error.getMessage());

            Disk.write(
                    folder.resolve(name + ".sha256"),
                    (Uv.sha256(Disk.read(folder.resolve(name))) + "  " + name).getBytes(UTF_8));
            assertEquals("the program", Files.readString(Uv.download(release, folder.resolve("good"), Progress.NONE)));
        } finally {
            server.stop(0);
        }
    }
}
