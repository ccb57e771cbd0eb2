package qupath.ext.cervipath.ui;

import java.awt.image.BufferedImage;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javafx.beans.value.ObservableValue;
import javafx.scene.control.Button;
import javafx.scene.control.ButtonType;
import javafx.scene.control.Label;
import javafx.scene.control.MenuButton;
import javafx.scene.input.Clipboard;
import javafx.scene.layout.VBox;
import qupath.ext.cervipath.bridge.Text;
import qupath.ext.cervipath.core.cases.CaseDetail;
import qupath.ext.cervipath.core.cases.CaseStatus;
import qupath.ext.cervipath.core.cases.Cases;
import qupath.ext.cervipath.core.cases.States;
import qupath.ext.cervipath.core.engine.Engine;
import qupath.ext.cervipath.core.images.Drawn;
import qupath.ext.cervipath.core.review.Diagnosis;
import qupath.ext.cervipath.core.review.Log;
import qupath.ext.cervipath.core.review.Reviewer;
import qupath.lib.gui.viewer.tools.PathTools;
import qupath.lib.objects.PathObject;
import qupath.lib.projects.ProjectImageEntry;

/** The open case's signed text and private notes, and the ways to diagnose, hold, sign and amend it. */
final class SignOutSection {
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("d MMM yyyy, HH:mm");

    final VBox node;
    /** They stay in view, however long the rest of the review is. */
    final VBox buttons;

    private final Session session;
    private final Label signed = Controls.wide(Controls.wrapped("", "signed"));
    private final Label worse = Controls.wrapped("", "trouble");
    private final Label notes = Controls.wrapped("", "notes");
    private final Button signOut = Controls.wide(Controls.button("sign.out", this::signOut));
    private Object caseShown;
    private Object detailFor;

    SignOutSection(Session session, ObservableValue<Boolean> isShowing, Supplier<Boolean> openNext) {
        this.session = session;
        var reviewer = Controls.field("sign.reviewer");
        reviewer.setPrefColumnCount(4);
        reviewer.textProperty().bindBidirectional(session.reviewer);
        var slide = Controls.named(new MenuButton(), "sign.slide");
        for (var name : Diagnosis.finalNames()) {
            slide.getItems().add(Controls.item(name, () -> record((who, entry) -> who.decide(entry, name, ""))));
        }
        var next = Controls.button("case.next", () -> session.status.say(openNext.get() ? "" : Text.of("sign.last"), false));
        var copy = Controls.button("case.copy", this::copyText);
        Stream.of(signed, worse, notes).forEach(label -> Controls.showWhen(label, label.textProperty().isNotEmpty()));
        node = Controls.column("form", signed, worse, notes);
        buttons = Controls.column(
                "status-bar",
                Controls.row(reviewer, slide, Controls.button("sign.hold", this::hold), Controls.button("sign.note", this::note)),
                Controls.row(signOut, copy, next));
        session.onRefresh(() -> refresh(isShowing.getValue()));
    }

    static String notesOf(CaseDetail detail) {
        return detail.notes().stream()
                .map(each -> Text.of("sign.note.line", each.author(), OffsetDateTime.parse(each.time()).format(TIME), each.note()))
                .collect(Collectors.joining("\n"));
    }

    /** Off the window's thread, since the cases may have to be found first. */
    private void record(BiConsumer<Reviewer, ProjectImageEntry<BufferedImage>> act) {
        var name = session.reviewer.get();
        session.entry().ifPresent(entry -> session.quietly(
                api -> {
                    act.accept(api.reviewer(name), entry);
                    return api;
                },
                done -> session.refresh()));
    }

    private void hold() {
        var why = Controls.choice("sign.hold.why", Diagnosis.holdNames(), name -> name);
        why.getSelectionModel().selectFirst();
        var p16 = Controls.optional("sign.p16", Diagnosis.items().get("p16"), null);
        var note = Controls.area("sign.private", 3);
        if (Controls.confirms(Text.of("sign.hold.help"), Controls.column("form", Controls.row(why, p16), note), ButtonType.OK)) {
            var items = Controls.chosen(p16) == null ? Map.<String, String>of() : Map.of("p16", p16.getValue());
            record((who, entry) -> who.hold(entry, why.getValue(), note.getText(), items));
        }
    }

    private void note() {
        var note = Controls.area("sign.private", 4);
        if (Controls.confirms(Text.of("sign.note.help"), note, ButtonType.OK) && !note.getText().isBlank()) {
            record((who, entry) -> who.note(entry, note.getText()));
        }
    }

    private void copyText() {
        var entry = session.entry().orElseThrow();
        // Until the answer comes, another case's text must not pass for it.
        Clipboard.getSystemClipboard().clear();
        session.withEngine(api -> api.caseDetail(entry), detail -> copy(detail, new Cases(session.api().images()).of(entry)), () -> {});
    }

    private void copy(CaseDetail detail, CaseStatus whole) {
        Controls.copy(detail.text());
        boolean isSigned = detail.signed() != null || whole.state() == CaseStatus.State.SIGNED_OUT;
        var said = Text.of(isSigned ? "case.copied" : "case.copied.automatic", whole.name());
        var doubt = whole.answer().reviewAgain();
        session.status.say(doubt == null ? said : said + " " + Text.of("review.again", doubt), doubt != null);
    }

    private void signOut() {
        var entry = session.entry().orElseThrow();
        var name = session.reviewer.get();
        session.pen.putDown();
        session.qupath.getToolManager().setSelectedTool(PathTools.MOVE);
        signOut.setDisable(true);
        session.withEngine(
                api -> Map.entry(api.reviewer(name).signing(entry), api.caseDetail(entry)),
                found -> {
                    var whole = found.getKey().whole();
                    if (session.entry().filter(whole.entries()::contains).isPresent()) {
                        SignOutWindow.open(session, found.getKey(), found.getValue());
                    }
                },
                () -> signOut.setDisable(false));
    }

    private void refresh(boolean isShowing) {
        var whole = session.openCase().orElse(null);
        var members = whole == null ? null : Set.copyOf(whole.entries());
        if (!Objects.equals(members, caseShown)) {
            caseShown = members;
            detailFor = null;
            Stream.of(signed, worse, notes).forEach(label -> label.setText(""));
            signOut.setText(Text.of("sign.out"));
        }
        if (whole == null || !isShowing || Engine.needsSetUp() || whole.entries().stream().noneMatch(each -> Log.of(each).exists())) {
            return;
        }
        var shapes = session.image().map(Drawn::on).orElse(List.of()).stream().map(PathObject::getROI).collect(Collectors.toSet());
        var state = List.of(States.basisOf(session.api().images(), whole), shapes);
        if (!state.equals(detailFor)) {
            detailFor = state;
            session.quietly(api -> CaseDetail.of(api.images(), whole, api.progress()), detail -> {
                if (state == detailFor) {
                    show(detail);
                }
            });
        }
    }

    private void show(CaseDetail detail) {
        signed.setText(detail.signed() == null ? "" : detail.text());
        var history = detail.history().reversed().stream().map(CaseDetail.SignOut::text).filter(Objects::nonNull);
        signed.setTooltip(detail.history().size() < 2 ? null : Controls.tooltip(history.collect(Collectors.joining("\n\n"))));
        worse.setText(detail.worseThanSigned().isEmpty() ? "" : Text.of("sign.worse", String.join("\n", detail.worseThanSigned())));
        notes.setText(notesOf(detail));
        signOut.setText(Text.of(detail.history().isEmpty() ? "sign.out" : "sign.amend"));
    }
}
