package qupath.ext.cervipath.bridge;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;

/** A Python environment for one wheel. It counts only once its last step has left a mark. */
public final class PrivateEnvironment {

    private static final String PYTHONS = ">=3.11,<3.14";

    private final String wheelName;
    private final byte[] wheel;
    private final Path folder;
    private final Path mark;

    public PrivateEnvironment(String wheelName, byte[] wheel) {
        this.wheelName = wheelName;
        this.wheel = wheel.clone();
        folder = Places.home().resolve("engine-" + Uv.sha256(wheel).substring(0, 8));
        mark = folder.resolve("ready");
    }

    public Path folder() {
        return folder;
    }

    public Optional<Path> python() {
        return Files.exists(mark) ? Python.in(folder.resolve("env")) : Optional.empty();
    }

    public Path setUp(Progress progress) {
        return setUp(Uv::get, progress);
    }

    synchronized Path setUp(BiFunction<Path, Progress, Path> uvSource, Progress progress) {
        Disk.makeFolder(Places.home());
        try (var lock = FileChannel.open(
                Places.home().resolve("set-up.lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
            if (lock.tryLock() == null) {
                throw new CervipathException("error.setup.busy");
            }
            if (python().isEmpty()) {
                Disk.delete(folder);
                try {
                    install(uvSource, progress);
                } finally {
                    if (!Files.exists(mark)) {
                        Disk.delete(folder);
                    }
                }
            }
            return python().orElseThrow();
        } catch (IOException error) {
            throw new CervipathException("error.write", Places.home(), error);
        }
    }

    private void install(BiFunction<Path, Progress, Path> uvSource, Progress progress) {
        var scratch = folder.resolve("scratch");
        var environment = folder.resolve("env");
        Disk.write(scratch.resolve(wheelName), wheel);
        var uv = uvSource.apply(scratch, progress).toString();
        // All that uv fetches stays in this folder. UV_NATIVE_TLS is an older uv's name for UV_SYSTEM_CERTS.
        var variables = Map.of(
                "UV_CACHE_DIR", scratch.resolve("cache").toString(),
                "UV_PYTHON_INSTALL_DIR", folder.resolve("python").toString(),
                "UV_SYSTEM_CERTS", "true",
                "UV_NATIVE_TLS", "true",
                "NO_COLOR", "1");
        Command.run(
                Text.of("setup.python"),
                List.of(uv, "venv", "--no-project", "--python", PYTHONS, environment.toString()),
                variables,
                progress);
        var python =
                Python.in(environment).orElseThrow(() -> new CervipathException("error.python.missing", environment));
        Command.run(
                Text.of("setup.packages"),
                List.of(
                        uv,
                        "pip",
                        "install",
                        "--python",
                        python.toString(),
                        scratch.resolve(wheelName).toString()),
                variables,
                progress);
        // This proves the install, and compiles the inner loops so that the first real slide is not slow.
        Command.run(
                Text.of("setup.check"),
                Python.cervipath(
                        python, "demo", "--out", scratch.resolve("demo").toString()),
                Map.of(),
                progress);
        Disk.delete(scratch);
        Disk.write(mark, new byte[0]);
    }
}
