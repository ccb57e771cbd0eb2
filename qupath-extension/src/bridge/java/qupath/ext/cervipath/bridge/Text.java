package qupath.ext.cervipath.bridge;

import java.util.ResourceBundle;

/** Everything that a user reads. */
public final class Text {

    private static final ResourceBundle STRINGS = ResourceBundle.getBundle("qupath.ext.cervipath.strings");

    private Text() {}

    /** {@code KEY.one} is for a count of 1. */
    public static String counted(String key, long count) {
        return of(count == 1 ? key + ".one" : key, count);
    }

    public static String of(String key, Object... arguments) {
        return STRINGS.getString(key).formatted(arguments);
    }
}
