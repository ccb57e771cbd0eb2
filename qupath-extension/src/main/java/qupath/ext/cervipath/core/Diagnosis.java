package qupath.ext.cervipath.core;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Json;

/** What a pathologist can sign out, from {@code models/diagnoses.json}. The rank is 0 for the worst. */
public record Diagnosis(int rank, String name, Grade grade) {

    private record Entry(String name, String grade) {}

    private record Catalogue(List<Entry> diagnoses, Map<String, String> ofGrade, Map<String, List<String>> items) {}

    private static final Catalogue CATALOGUE = Json.read(Resources.read("models/diagnoses.json"), Catalogue.class);
    private static final List<Diagnosis> ALL = CATALOGUE.diagnoses.stream()
            .map(each -> new Diagnosis(CATALOGUE.diagnoses.indexOf(each), each.name, Grade.named(each.grade)))
            .toList();

    /** Mildest first. "Undecided" is only what the grade Review becomes. */
    public static List<Diagnosis> offered() {
        return ALL.reversed().stream().filter(each -> !each.equals(of(Grade.REVIEW))).toList();
    }

    /** The values that each further item, such as p16, may have. */
    public static Map<String, List<String>> items() {
        return Collections.unmodifiableMap(CATALOGUE.items);
    }

    public static Diagnosis of(Grade grade) {
        return named(CATALOGUE.ofGrade.get(grade.toString()));
    }

    /** By its name, or by a grade's. */
    public static Optional<Diagnosis> find(String name) {
        return ALL.stream()
                .filter(each -> each.name.equalsIgnoreCase(name))
                .findFirst()
                .or(() -> Grade.find(name).map(Diagnosis::of));
    }

    public static Diagnosis named(String name) {
        return find(name).orElseThrow(() -> new CervipathException("error.diagnosis", name, offered()));
    }

    public boolean isFinal() {
        return grade != Grade.REVIEW;
    }

    @Override
    public String toString() {
        return name;
    }
}
