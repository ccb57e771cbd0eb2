package qupath.ext.cervipath.core;

import java.util.List;
import java.util.TreeMap;
import java.util.stream.Collectors;
import qupath.ext.cervipath.bridge.CervipathException;

/** What became of each image in a run over many. The failures are messages that name their images. */
public record Batch(List<Result> results, List<String> failures) {

    /** Gives a script a failing exit code if any image failed. */
    public void check() {
        if (!failures.isEmpty()) {
            throw new CervipathException(
                    "error.batch", failures.size(), failures.size() + results.size(), String.join("\n", failures));
        }
    }

    /** Such as "2 HSIL, 5 No SIL". */
    public String counts() {
        return results.stream()
                .collect(Collectors.groupingBy(
                        result -> Grade.named(result.grade()), TreeMap::new, Collectors.counting()))
                .entrySet()
                .stream()
                .map(count -> count.getValue() + " " + count.getKey())
                .collect(Collectors.joining(", "));
    }
}
