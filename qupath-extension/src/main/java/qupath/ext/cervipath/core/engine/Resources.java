package qupath.ext.cervipath.core.engine;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Objects;

/** The files that the jar carries from the rest of the project. */
public final class Resources {

    private Resources() {}

    public static byte[] read(String name) {
        try (var in = Resources.class.getResourceAsStream("/cervipath/" + name)) {
            return Objects.requireNonNull(in, name).readAllBytes();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
