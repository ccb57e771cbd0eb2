package qupath.ext.cervipath.core.review;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Json;
import qupath.ext.cervipath.core.engine.Resources;
import qupath.ext.cervipath.core.results.Grade;

/** A term that a pathologist can choose, and the rest of the form's words, from {@code models/diagnoses.json}. */
public record Diagnosis(String name, String group, String grade, String lesion) {

    private record Catalogue(
            List<Diagnosis> diagnoses,
            Map<String, String> ofGrade,
            Map<String, List<String>> items,
            Map<String, List<String>> carcinoma,
            Map<String, List<String>> margins) {}

    private static final Catalogue CATALOGUE = Json.read(Resources.read("models/diagnoses.json"), Catalogue.class);

    /** Those that a case can be signed out with, mildest first. */
    public static List<String> finalNames() {
        return CATALOGUE.diagnoses.reversed().stream().filter(Diagnosis::isFinal).map(Diagnosis::name).toList();
    }

    public static List<String> holdNames() {
        return CATALOGUE.diagnoses.stream().filter(each -> !each.isFinal()).map(Diagnosis::name).toList();
    }

    /** The values that each further item, such as p16, may have. */
    public static Map<String, List<String>> items() {
        return Collections.unmodifiableMap(CATALOGUE.items);
    }

    public static List<String> carcinomaChoices(String field) {
        return List.copyOf(CATALOGUE.carcinoma.get(field));
    }

    public static List<String> marginChoices(String field) {
        return List.copyOf(CATALOGUE.margins.get(field));
    }

    /** By its name, or by a grade's. */
    public static Diagnosis named(String name) {
        var wanted = Grade.find(name).map(grade -> CATALOGUE.ofGrade.get(grade.toString())).orElse(name);
        return CATALOGUE.diagnoses.stream()
                .filter(each -> each.name.equalsIgnoreCase(wanted))
                .findFirst()
                .orElseThrow(() -> new CervipathException("error.diagnosis", name, CATALOGUE.diagnoses));
    }

    /** One, or several such as "AIS + HSIL (CIN3)". */
    static List<Diagnosis> allIn(String names) {
        return Stream.of(names.split("\\+", -1)).map(String::strip).map(Diagnosis::named).toList();
    }

    /** That of the grade of the first that is named. */
    public static int colorOf(String names) {
        var first = CATALOGUE.diagnoses.stream().filter(each -> names.startsWith(each.name)).findFirst();
        return first.map(each -> Grade.named(each.grade)).orElse(Grade.REVIEW).color();
    }

    public boolean isFinal() {
        return !group.equals("hold");
    }

    public boolean isCarcinoma() {
        return "carcinoma".equals(lesion);
    }

    @Override
    public String toString() {
        return name;
    }
}
