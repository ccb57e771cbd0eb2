package qupath.ext.cervipath.core.results;

import java.util.Optional;
import java.util.stream.Stream;
import qupath.ext.cervipath.bridge.CervipathException;

/** Worst first. */
public enum Grade {
    HSIL("HSIL", 0x800020),
    REVIEW("Review", 0xf0a000),
    LSIL("LSIL", 0xff00ff),
    NO_SIL("No SIL", 0x40e0d0),
    INSUFFICIENT("Insufficient", 0x969696);

    private final String label;
    private final int color;

    Grade(String label, int color) {
        this.label = label;
        this.color = color | 0xff000000;
    }

    public static Optional<Grade> find(String label) {
        return Stream.of(values())
                .filter(grade -> grade.label.equalsIgnoreCase(label))
                .findFirst();
    }

    public static Grade named(String label) {
        return find(label).orElseThrow(() -> new CervipathException("error.grade", label));
    }

    public int color() {
        return color;
    }

    @Override
    public String toString() {
        return label;
    }
}
