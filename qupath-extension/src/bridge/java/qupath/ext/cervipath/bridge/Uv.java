package qupath.ext.cervipath.bridge;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** Fetching uv, which installs Python and packages. The system's own tools know its proxy and certificates. */
final class Uv {

    private static final String RELEASE = "https://github.com/astral-sh/uv/releases/download/0.14.0";
    private static final String POWERSHELL_DOWNLOAD = String.join(
            "; ",
            "$ProgressPreference = 'SilentlyContinue'",
            "[Net.WebRequest]::DefaultWebProxy.Credentials = [Net.CredentialCache]::DefaultNetworkCredentials",
            "Invoke-WebRequest -UseBasicParsing -Uri $env:CERVIPATH_FROM -OutFile $env:CERVIPATH_TO");

    private Uv() {}

    /** The user's own if there is one, and otherwise a copy in {@code scratch}. */
    static Path get(Path scratch, Progress progress) {
        var mirror = System.getenv("CERVIPATH_UV_URL");
        return mirror != null
                ? download(mirror, scratch, progress)
                : Python.program("uv").orElseGet(() -> download(RELEASE, scratch, progress));
    }

    static Path download(String release, Path scratch, Progress progress) {
        var name = archiveName();
        Disk.makeFolder(scratch);
        var archive = fetch(release, name, scratch, progress);
        var published = new String(Disk.read(fetch(release, name + ".sha256", scratch, progress)), UTF_8);
        if (!published.startsWith(sha256(Disk.read(archive)))) {
            throw new CervipathException("error.setup.checksum", release + "/" + name);
        }
        // Windows' own tar reads zip files. One from Git, earlier on the PATH, would not.
        var tar = Places.WINDOWS ? System.getenv("SystemRoot") + "\\System32\\tar.exe" : "tar";
        Command.run(
                Text.of("setup.uv"),
                List.of(tar, "-xf", archive.toString(), "-C", scratch.toString()),
                Map.of(),
                progress);
        var uv = scratch.resolve(Places.WINDOWS ? "uv.exe" : name.replace(".tar.gz", "/uv"));
        if (!Files.isRegularFile(uv)) {
            throw new CervipathException("error.setup.checksum", release + "/" + name);
        }
        return uv;
    }

    /** A request that names the processor, so that no 32-bit or Rosetta Python on the machine meets it. */
    static String python() {
        var system = Places.WINDOWS ? "windows" : Places.MAC ? "macos" : "linux";
        return "cpython->=3.11,<3.14-" + system + "-" + processor() + "-" + (system.equals("linux") ? "gnu" : "none");
    }

    static boolean isUnset(String variable) {
        return System.getenv().getOrDefault(variable, "").isBlank();
    }

    /** Windows on Arm runs the Intel engine, since OpenSlide has no build for it. */
    private static String processor() {
        return System.getProperty("os.arch").equals("aarch64") && !Places.WINDOWS ? "aarch64" : "x86_64";
    }

    static String archiveName() {
        var system = Places.WINDOWS
                ? "pc-windows-msvc.zip"
                : Places.MAC ? "apple-darwin.tar.gz" : "unknown-linux-gnu.tar.gz";
        return "uv-" + processor() + "-" + system;
    }

    private static Path fetch(String release, String name, Path folder, Progress progress) {
        var from = release + "/" + name;
        var to = folder.resolve(name);
        var command = Places.WINDOWS
                ? List.of("powershell.exe", "-NoProfile", "-NonInteractive", "-Command", POWERSHELL_DOWNLOAD)
                : List.of(
                        "curl",
                        "--fail",
                        "--silent",
                        "--show-error",
                        "--location",
                        "--connect-timeout",
                        "30",
                        "--output",
                        to.toString(),
                        "--url",
                        from);
        Command.run(
                Text.of("setup.uv"), command, Map.of("CERVIPATH_FROM", from, "CERVIPATH_TO", to.toString()), progress);
        return to;
    }

    static String sha256(byte[] content) {
        try {
            return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(content));
        } catch (NoSuchAlgorithmException impossible) {
            throw new AssertionError(impossible);
        }
    }
}
