package qupath.ext.cervipath.ui;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javafx.scene.control.Button;
import javafx.scene.control.ButtonBar;
import javafx.scene.control.ButtonType;
import javafx.scene.control.ComboBox;
import javafx.scene.control.TextArea;
import javafx.scene.layout.Region;
import javafx.scene.layout.VBox;
import qupath.ext.cervipath.bridge.CervipathException;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.CaseStatus;
import qupath.ext.cervipath.core.Diagnosis;
import qupath.ext.cervipath.core.Draft;
import qupath.ext.cervipath.core.Grade;
import qupath.ext.cervipath.core.SlideFolder;
import qupath.ext.cervipath.core.SlideStatus;

/** The pathologist's own diagnosis. It is never filled in from the automatic grade. */
final class SignOutForm {

    private static final String NOT_STATED = "";

    final VBox node;

    private final Session session;
    private final Supplier<Boolean> openNext;
    private final ComboBox<String> diagnosis;
    private final Map<String, ComboBox<String>> items = new LinkedHashMap<>();
    private final TextArea comment = new TextArea();
    private final Button slideOnly = Controls.button("sign.slide", this::recordForSlide);
    private final Button signOut = Controls.wide(Controls.button("sign.out", this::signOut));
    private CaseStatus whole;
    private Object formShows;
    private boolean isFilling;

    SignOutForm(Session session, Supplier<Boolean> openNext) {
        this.session = session;
        this.openNext = openNext;
        var names = Stream.concat(Stream.of(NOT_STATED), Diagnosis.offered().stream().map(Diagnosis::name));
        diagnosis = Controls.choice("sign.diagnosis", names.toList(), name -> name.isEmpty() ? Text.of("sign.diagnosis") : name);
        var further = Controls.row();
        Diagnosis.items().forEach((item, values) -> {
            var options = Stream.concat(Stream.of(NOT_STATED), values.stream()).toList();
            items.put(item, Controls.choice("sign." + item, options, value -> Text.of("sign." + item, value.isEmpty() ? "–" : value)));
            further.getChildren().add(items.get(item));
        });
        comment.setId("comment");
        comment.setPromptText(Text.of("sign.comment"));
        comment.setPrefRowCount(2);
        comment.setWrapText(true);
        comment.setMinHeight(Region.USE_PREF_SIZE);
        var reviewer = Controls.field("sign.reviewer");
        reviewer.textProperty().bindBidirectional(session.reviewer);
        Stream.concat(Stream.of(diagnosis), items.values().stream()).forEach(box -> box.valueProperty().subscribe(this::keepDraft));
        comment.textProperty().subscribe(this::keepDraft);
        Stream.of(slideOnly, signOut).forEach(button -> button.disableProperty().bind(diagnosis.valueProperty().isEqualTo(NOT_STATED)));
        signOut.textProperty().bind(diagnosis.valueProperty().map(name -> Text.of(isFinal(name) ? "sign.out" : "sign.hold")));
        node = Controls.column("form", diagnosis, further, comment, Controls.row(reviewer, slideOnly, signOut));
        session.onRefresh(this::refresh);
    }

    private static boolean isFinal(String name) {
        return Diagnosis.find(name).map(Diagnosis::isFinal).orElse(true);
    }

    private Draft entered() {
        var stated = new TreeMap<String, String>();
        items.forEach((item, box) -> stated.put(item, box.getValue()));
        stated.values().removeIf(NOT_STATED::equals);
        return new Draft(diagnosis.getValue(), stated, comment.getText());
    }

    private void keepDraft() {
        if (!isFilling && whole != null) {
            session.status.attempt(() -> entered().save(whole));
        }
    }

    private void recordForSlide() {
        var draft = entered();
        session.status.attempt(() -> {
            session.reviewer().decide(session.entry().orElseThrow(), draft.diagnosis(), draft.comment(), draft.items());
            Draft.discard(whole);
        });
    }

    private void signOut() {
        var draft = entered();
        var entry = session.entry().orElseThrow();
        var seen = whole;
        var doubts = isFinal(draft.diagnosis()) ? doubts(Diagnosis.named(draft.diagnosis())) : List.<String>of();
        var anyway = new ButtonType(Text.of("sign.anyway"), ButtonBar.ButtonData.OK_DONE);
        if (!doubts.isEmpty()
                && !Controls.confirms(
                        Text.of("sign.question", seen.name(), draft.diagnosis()),
                        Controls.wrapped(String.join("\n", doubts), "label"),
                        anyway)) {
            return;
        }
        var name = session.reviewer.get();
        session.quietly(
                api -> {
                    // Slides that have joined the case since it was shown have not been looked at.
                    var now = api.cases().stream().filter(each -> each.entries().contains(entry)).findFirst();
                    if (!Set.copyOf(now.orElseThrow().entries()).equals(Set.copyOf(seen.entries()))) {
                        throw new CervipathException("error.case.changed", seen.name());
                    }
                    api.reviewer(name).signOut(entry, draft.diagnosis(), draft.comment(), draft.items());
                    Draft.discard(seen);
                    return api.cases();
                },
                done -> {
                    boolean hasNext = openNext.get();
                    var text = Text.of(isFinal(draft.diagnosis()) ? "sign.done" : "sign.held", seen.name(), draft.diagnosis());
                    session.status.say(hasNext ? text : text + " " + Text.of("sign.last"), false);
                });
    }

    /** A diagnosis of no HSIL is a claim about every slide. */
    private List<String> doubts(Diagnosis chosen) {
        var doubts = new ArrayList<String>();
        for (var slide : chosen.grade() == Grade.HSIL ? List.<SlideStatus>of() : whole.slides()) {
            var name = slide.entry().getImageName();
            boolean hasResult = slide.isMeasuredOnly() || slide.automatic() != null && slide.error() == null;
            if (slide.automatic() == null || slide.error() != null) {
                doubts.add(Text.of(slide.isMeasuredOnly() ? "sign.doubt.measured" : "sign.doubt.ungraded", name));
            }
            if (slide.own() != null && slide.own().grade() == Grade.HSIL) {
                doubts.add(Text.of("sign.doubt.worse", name, slide.own()));
            } else if (hasResult && SlideFolder.of(slide.entry()).unseenFindings() > 0) {
                doubts.add(Text.of("sign.doubt.unseen", name, SlideFolder.of(slide.entry()).unseenFindings()));
            }
        }
        return doubts;
    }

    private void refresh() {
        whole = session.openCase().orElse(null);
        slideOnly.setVisible(whole != null && whole.slides().size() > 1);
        slideOnly.setManaged(slideOnly.isVisible());
        var state = whole == null ? null : Set.copyOf(whole.entries());
        if (!Objects.equals(state, formShows) || diagnosis.getValue() == null) {
            formShows = state;
            // First, so that a damaged file cannot leave the last case's diagnosis in the form.
            fill(Draft.EMPTY);
            if (whole != null) {
                fill(Draft.of(whole));
            }
        }
    }

    private void fill(Draft draft) {
        isFilling = true;
        diagnosis.setValue(Objects.requireNonNullElse(draft.diagnosis(), NOT_STATED));
        items.forEach((item, box) -> box.setValue(draft.items().getOrDefault(item, NOT_STATED)));
        comment.setText(draft.comment());
        isFilling = false;
    }
}
