package qupath.ext.cervipath.bridge;

import java.util.concurrent.CancellationException;

/** Watches a job, and may stop it. */
public interface Progress {

    Progress NONE = (message, fraction) -> {};

    /** The fraction is from 0 to 1, or negative if unknown. */
    void update(String message, double fraction);

    default void warn(String message) {}

    default boolean isCancelled() {
        return false;
    }

    /** The script editor stops a script by interrupting it. */
    default void stopIfCancelled() {
        if (isCancelled() || Thread.interrupted()) {
            throw new CancellationException(Text.of("cancelled"));
        }
    }
}
