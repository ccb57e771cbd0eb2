package qupath.ext.cervipath.bridge;

/** A fault that the user can mend. The message names the cause and the remedy. */
public final class CervipathException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    /** Takes a key of {@link Text} and its arguments. */
    public CervipathException(String key, Object... arguments) {
        // A stack trace would bury the message in a script's output.
        super(Text.of(key, arguments), null, false, false);
    }
}
