package qupath.ext.cervipath.core.results;

import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Text;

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
        var byGrade = new TreeMap<Grade, Integer>();
        results.stream().filter(Result::isGraded).forEach(result -> byGrade.merge(Grade.named(result.grade()), 1, Integer::sum));
        var counts = new ArrayList<String>();
        byGrade.forEach((grade, count) -> counts.add(count + " " + grade));
        long ungraded = results.stream().filter(result -> !result.isGraded()).count();
        if (ungraded > 0) {
            counts.add(Text.of("cases.incomplete", ungraded));
        }
        return String.join(", ", counts);
    }
}
